// A separable network as JSON, so that training can go on from a stored result.
#include "base/error.h"
#include "separable/network.h"

enum { MOST_RANK = 1024, MOST_UNITS = 4096 };

static json_t *factor_to_json(const Factor *factor, int rank) {
    json_t *units = json_array(), *mix = json_array();
    for (const Unit *unit = factor->units; unit < factor->units + factor->unit_count; unit++)
        json_array_append_new(units, json_pack("[ffi]", unit->slope, unit->shift, unit->segment));
    for (int k = 0; k < rank * factor->basis_count; k++)
        json_array_append_new(mix, json_real(factor->mix[k]));
    return json_pack("{soso}", "units", units, "mix", mix);
}

json_t *separable_to_json(const Separable *network) {
    json_t *fields = json_array();
    for (const SeparableField *field = network->fields; field < network->fields + network->field_count;
         field++) {
        json_t *factors = json_array();
        for (int k = 0; k < field->factor_count; k++)
            json_array_append_new(factors, factor_to_json(&field->factors[k], field->rank));
        json_array_append_new(fields, json_pack("{siso}", "rank", field->rank, "factors", factors));
    }
    return fields;
}

static void require(bool holds) {
    if (!holds)
        fail(ERROR_INPUT, "the stored network does not fit this problem; solve it without --resume");
}

static void factor_from_json(Separable *network, Factor *factor, int rank, const json_t *saved) {
    const Axis *axis = &network->axes[factor->axis];
    const json_t *units = json_object_get(saved, "units"), *mix = json_object_get(saved, "mix");
    require(json_array_size(units) <= MOST_UNITS && (json_array_size(units) == 0) == factor->constant);
    factor->unit_count = (int)json_array_size(units);
    factor->basis_count = factor_basis_count(factor, axis);
    require(json_array_size(mix) == (size_t)rank * factor->basis_count);
    factor->units = NEW(network->arena, Unit, factor->unit_count);
    factor->mix = NEW(network->arena, double, json_array_size(mix));
    for (int m = 0; m < factor->unit_count; m++) {
        Unit *unit = &factor->units[m];
        require(json_unpack(json_array_get(units, m), "[ffi]", &unit->slope, &unit->shift, &unit->segment) ==
                    0 &&
                unit->slope > 0 && unit->segment >= 0 && unit->segment < axis->segment_count);
    }
    for (size_t k = 0; k < json_array_size(mix); k++)
        factor->mix[k] = json_real_value(json_array_get(mix, k));
}

void separable_from_json(Separable *network, const json_t *saved) {
    require(json_array_size(saved) == (size_t)network->field_count);
    for (int f = 0; f < network->field_count; f++) {
        SeparableField *field = &network->fields[f];
        json_t *factors;
        int rank;
        require(json_unpack(json_array_get(saved, f), "{siso}", "rank", &rank, "factors", &factors) == 0 &&
                rank >= 0 && rank <= MOST_RANK && (rank > 0) == (field->rank > 0) &&
                json_array_size(factors) == (size_t)field->factor_count);
        field->rank = rank;
        for (int k = 0; k < field->factor_count; k++)
            factor_from_json(network, &field->factors[k], rank, json_array_get(factors, k));
    }
}
