// The reentrant forms of the drand48 family, on musl's step.
// Headers: glibc
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

uint64_t __rand48_step(unsigned short *state, unsigned short *parameters);

static int use_standard_parameters(struct drand48_data *data) {
    data->__a = 0x5deece66d;
    data->__c = 11;
    data->__init = 1;
    return 0;
}

static uint64_t step(unsigned short state[3], struct drand48_data *data) {
    if (!data->__init) use_standard_parameters(data);
    return __rand48_step(state, (unsigned short[]){data->__a, data->__a >> 16, data->__a >> 32, data->__c});
}

#define GENERATORS(own_state, given_state, type, value)                                                      \
    int given_state(unsigned short state[3], struct drand48_data *data, type *result) {                      \
        uint64_t bits = step(state, data);                                                                   \
        *result = value;                                                                                     \
        return 0;                                                                                            \
    }                                                                                                        \
    int own_state(struct drand48_data *data, type *result) { return given_state(data->__x, data, result); }

GENERATORS(drand48_r, erand48_r, double, bits * 0x1p-48)
GENERATORS(lrand48_r, nrand48_r, long, bits >> 17)
GENERATORS(mrand48_r, jrand48_r, long, (int32_t)(bits >> 16))

int seed48_r(unsigned short seed[3], struct drand48_data *data) {
    memcpy(data->__old_x, data->__x, sizeof data->__x);
    memcpy(data->__x, seed, sizeof data->__x);
    return use_standard_parameters(data);
}

int srand48_r(long seed, struct drand48_data *data) {
    return seed48_r((unsigned short[]){0x330e, seed, seed >> 16}, data);
}

int lcong48_r(unsigned short parameters[7], struct drand48_data *data) {
    seed48_r(parameters, data);
    data->__a = parameters[3] | (uint64_t)parameters[4] << 16 | (uint64_t)parameters[5] << 32;
    data->__c = parameters[6];
    return 0;
}
