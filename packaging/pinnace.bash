# Bash completion for pinnace. Commands, options and their choices are read from its --help.
_pinnace() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command=${COMP_WORDS[1]} choices
    if ((COMP_CWORD == 1)); then
        choices=$("$1" --help | awk '/^  [a-z]/ && $1 != "pinnace" {print $1}')
    elif [[ $word == -* ]]; then
        choices=$("$1" help "$command" | awk '/^  --/ {print $1}')
    elif [[ $command == example ]]; then
        choices=$("$1" example | awk '{print $1}')
    else
        choices=$("$1" help "$command" | awk -v option="$previous" '$1 == option && gsub(/\|/, " ", $2) {print $2}')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _pinnace pinnace
