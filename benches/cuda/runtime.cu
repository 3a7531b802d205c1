// The baseline of `runtime-speed`. It reads a workload's name on each line, runs it, checks the result,
// and answers with the seconds that one repetition took. The sizes come from nvcc's command line.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <string>
#include <vector>

#include <cuda.h>
#include <cuda_runtime.h>

#define CHECK(call)                                                       \
    if (const int status = (call)) {                                      \
        std::fprintf(stderr, "%s gave %d\n", #call, status);              \
        std::exit(1);                                                     \
    }

constexpr size_t BYTES = ELEMENTS * sizeof(unsigned);
constexpr size_t CHUNK = ELEMENTS / CHUNKS;

__host__ __device__ unsigned scramble(unsigned value) {
#pragma unroll 16
    for (int round = 0; round < ROUNDS; ++round) value = (value ^ value >> 15) * 0x2c1b3c6du;
    return value;
}

__global__ void scramble_all(unsigned* __restrict__ values, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) values[i] = scramble(values[i]);
}

__global__ void increment(const unsigned* __restrict__ in, unsigned* __restrict__ out, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = in[i] + 1;
}

cudaStream_t streams[4];
cudaEvent_t uploaded[CHUNKS], computed[CHUNKS];
unsigned *input, *output, *data, *small[2];

template <typename Work> double seconds_each(int repetitions, Work work) {
    const auto start = std::chrono::steady_clock::now();
    for (int repetition = 0; repetition < repetitions; ++repetition) work(repetition);
    CHECK(cudaDeviceSynchronize());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repetitions;
}

// With `count` streams that chunks take turns at, or for zero, a stream for each stage.
double pipeline(int count) {
    for (size_t i = 0; i < ELEMENTS; i += SAMPLE) output[i] = 1;
    const double seconds = seconds_each(1, [&](int) {
        for (int chunk = 0; chunk < CHUNKS; ++chunk) {
            const size_t at = chunk * CHUNK, bytes = CHUNK * sizeof(unsigned);
            const auto stream = [&](int stage) { return streams[count ? chunk % count : stage]; };
            const auto hand_over = [&](cudaEvent_t event, int stage) {
                if (count) return;
                CHECK(cudaEventRecord(event, streams[stage]));
                CHECK(cudaStreamWaitEvent(streams[stage + 1], event));
            };
            CHECK(cudaMemcpyAsync(data + at, input + at, bytes, cudaMemcpyHostToDevice, stream(0)));
            hand_over(uploaded[chunk], 0);
            scramble_all<<<CHUNK / 256, 256, 0, stream(1)>>>(data + at, CHUNK);
            hand_over(computed[chunk], 1);
            CHECK(cudaMemcpyAsync(output + at, data + at, bytes, cudaMemcpyDeviceToHost, stream(2)));
        }
    });
    for (size_t i = 0; i < ELEMENTS; i += SAMPLE) CHECK(output[i] != scramble(i));
    return seconds;
}

// Times `work`, which increments back and forth `steps` times in all.
template <typename Work> double count_up(int repetitions, unsigned steps, Work work) {
    CHECK(cudaMemset(small[0], 0, SMALL * sizeof(unsigned)));
    CHECK(cudaDeviceSynchronize());
    const double seconds = seconds_each(repetitions, work);
    unsigned last;
    CHECK(cudaMemcpy(&last, small[0] + SMALL - 1, sizeof last, cudaMemcpyDeviceToHost));
    CHECK(last != steps);
    return seconds;
}

// Copies so many elements from or to pageable memory, again and again.
double pageable(bool is_upload, size_t elements) {
    static std::vector<unsigned> source(input, input + ELEMENTS), target(ELEMENTS);
    const size_t bytes = elements * sizeof(unsigned);
    const int repetitions = std::clamp<size_t>(ELEMENTS / 4 / elements, 1, MOST_REPEATS);
    for (size_t i = 0; i < elements; i += SAMPLE) target[i] = 1;
    CHECK(is_upload ? cudaMemset(data, 1, bytes) : cudaMemcpy(data, input, bytes, cudaMemcpyHostToDevice));
    CHECK(cudaDeviceSynchronize());
    const auto download = [&](int) { CHECK(cudaMemcpy(target.data(), data, bytes, cudaMemcpyDeviceToHost)); };
    const auto upload = [&](int) { CHECK(cudaMemcpy(data, source.data(), bytes, cudaMemcpyHostToDevice)); };
    const double seconds = is_upload ? seconds_each(repetitions, upload) : seconds_each(repetitions, download);
    if (is_upload) download(0);
    for (size_t i = 0; i < elements; i += SAMPLE) CHECK(target[i] != i);
    return seconds;
}

int main() {
    for (auto& stream : streams) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    for (auto& event : uploaded) CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    for (auto& event : computed) CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    for (auto& array : small) CHECK(cudaMalloc(&array, SMALL * sizeof(unsigned)));
    CHECK(cudaMallocHost(&input, BYTES));
    CHECK(cudaMallocHost(&output, BYTES));
    CHECK(cudaMalloc(&data, BYTES));
    for (size_t i = 0; i < ELEMENTS; ++i) input[i] = i;

    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(increment)));
    const auto launch = [&](int step) {
        unsigned n = SMALL;
        void* parameters[] = {&small[step % 2], &small[1 - step % 2], &n};
        CHECK(cuLaunchKernel(function, 1, 1, 1, SMALL, 1, 1, 0, streams[0], parameters, nullptr));
    };
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    CHECK(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    for (int step = 0; step < KERNELS; ++step) launch(step);
    CHECK(cudaStreamEndCapture(streams[0], &graph));
    CHECK(cudaGraphInstantiateWithFlags(&ready, graph, 0));

    const auto copy = [&](void* to, const void* from) {
        return seconds_each(COPIES, [&](int) {
            CHECK(cudaMemcpyAsync(to, from, BYTES, cudaMemcpyDefault, streams[0]));
        });
    };
    for (std::string name; std::getline(std::cin, name);) {
        const auto number = [&] { return std::stoi(name.substr(name.rfind(' '))); };
        double seconds;
        if (name == "upload") {
            seconds = copy(data, input);
        } else if (name == "download") {
            CHECK(cudaMemcpy(data, input, BYTES, cudaMemcpyHostToDevice));
            seconds = copy(output, data);
            for (size_t i = 0; i < ELEMENTS; i += SAMPLE) CHECK(output[i] != i);
        } else if (name == "launch") {
            seconds = count_up(LAUNCHES, LAUNCHES, launch);
        } else if (name == "replay") {
            seconds = count_up(REPLAYS, REPLAYS * KERNELS, [&](int) { CHECK(cudaGraphLaunch(ready, streams[0])); });
        } else if (name == "read" || name == "read pinned") {
            unsigned local, *value = name == "read" ? &local : output;
            seconds = count_up(READS, READS, [&](int step) {
                launch(step);
                CHECK(cudaMemcpyAsync(value, small[1 - step % 2], sizeof *value, cudaMemcpyDeviceToHost, streams[0]));
                CHECK(cudaStreamSynchronize(streams[0]));
                CHECK(*value != step + 1u);
            });
        } else if (name.rfind("pageable", 0) == 0) {
            seconds = pageable(name.rfind("pageable upload", 0) == 0, number());
        } else {
            seconds = pipeline(number());
        }
        std::printf("%.12f\n", seconds);
        std::fflush(stdout);
    }
}
