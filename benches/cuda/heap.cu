// The heap benchmark's kernels, with device `malloc`. Each thread writes the hash of what it built.
//
// CUDA C++ has no `realloc`, and no `std::vector` or `std::string` in device code. Where the length is known, these
// allocate once. Otherwise they start at the capacity that Rust's types do, and double it.

#include <cstdint>

template <typename T> struct Vector {
    T* data = nullptr;
    uint32_t length = 0, capacity = 0;

    __device__ ~Vector() { free(data); }

    __device__ void reserve(uint32_t wanted) {
        T* larger = static_cast<T*>(malloc(wanted * sizeof(T)));
        if (!larger) __trap();
        for (uint32_t k = 0; k < length; k++) larger[k] = data[k];
        free(data);
        data = larger, capacity = wanted;
    }

    __device__ void push(T value) {
        if (length == capacity) reserve(capacity ? 2 * capacity : sizeof(T) == 1 ? 8 : 4);
        data[length++] = value;
    }

    // From the end, so that the elements must be stored.
    __device__ uint32_t hash() const {
        uint32_t hash = 0;
        for (uint32_t k = length; k-- > 0;) hash = hash * 31 + data[k];
        return hash;
    }
};

#define KERNEL(name) extern "C" __global__ void name(const uint32_t* seeds, uint32_t* hashes)
#define ID (blockIdx.x * blockDim.x + threadIdx.x)

KERNEL(collected) {
    uint32_t seed = seeds[ID], count = 1 + seed % 16;
    Vector<uint32_t> values;
    values.reserve(count);
    for (uint32_t k = 0; k < count; k++) values.data[values.length++] = seed >> k;
    hashes[ID] = values.hash();
}

KERNEL(pushed) {
    uint32_t seed = seeds[ID];
    Vector<uint32_t> bits;
    for (uint32_t k = 0; k < 24; k++)
        if (seed >> k & 1) bits.push(k);
    hashes[ID] = bits.hash();
}

KERNEL(formatted) {
    uint32_t seed = seeds[ID];
    Vector<uint8_t> text;
    text.reserve(16);
    for (const char* letter = "item "; *letter; letter++) text.push(*letter);
    uint8_t digits[10];
    int count = 0;
    do digits[count++] = '0' + seed % 10; while (seed /= 10);
    while (count > 0) text.push(digits[--count]);
    hashes[ID] = text.hash();
}

KERNEL(lettered) {
    Vector<uint8_t> text;
    for (uint32_t rest = seeds[ID]; rest != 0; rest /= 5) text.push('a' + rest % 5);
    hashes[ID] = text.hash();
}
