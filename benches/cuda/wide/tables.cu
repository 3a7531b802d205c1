// The twins of `wide_speed/kernels/tables.rs`.

extern "C" __global__ void binary_search(const unsigned* __restrict__ sorted, int len,
                                         const unsigned* __restrict__ needles,
                                         int* __restrict__ places, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned needle = needles[i];
    int low = 0, high = len;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < needle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    places[i] = low;
}

struct __align__(8) Slot {
    unsigned key, value;
};

extern "C" __global__ void hash_probe(const Slot* __restrict__ table, int slots,
                                      const unsigned* __restrict__ keys,
                                      unsigned* __restrict__ values, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned key = keys[i], mixed = (key ^ key >> 16) * 0x85ebca6bu;
    int place = (mixed ^ mixed >> 13) & (slots - 1);
    while (table[place].key != key && table[place].key != 0) place = (place + 1) & (slots - 1);
    Slot slot = table[place];
    values[i] = slot.key == 0 ? 0xffffffffu : slot.value;
}

extern "C" __global__ void bitonic_step(unsigned* keys, int pairs, int run, int level) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= pairs) return;
    int stride = 1 << level, low = 2 * i - (i & (stride - 1));
    unsigned a = keys[low], b = keys[low + stride];
    bool in_order = (a < b) == ((low & run) == 0);
    keys[low] = in_order ? a : b;
    keys[low + stride] = in_order ? b : a;
}
