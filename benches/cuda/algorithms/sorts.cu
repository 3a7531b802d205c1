// CUB's sorts. This follows `vendor.cu`.

#include <cub/cub.cuh>

ALGORITHM(sort_integers) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 1), n, 0, 32,
                                          stream);
}

ALGORITHM(sort_floats) {
    return cub::DeviceRadixSort::SortKeys(scratch, *bytes, ARRAY(const float, 0), ARRAY(float, 1), n, 0, 32, stream);
}

ALGORITHM(sort_pairs) {
    return cub::DeviceRadixSort::SortPairs(scratch, *bytes, ARRAY(const uint32_t, 0), ARRAY(uint32_t, 2),
                                           ARRAY(const uint32_t, 1), ARRAY(uint32_t, 3), n, 0, 32, stream);
}
