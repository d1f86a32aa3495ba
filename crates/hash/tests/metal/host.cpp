// Runs a Metal kernel on the host, one thread after another:
//   host KERNEL RECORD_LEN COUNT START <records >digests
// The records start at byte START of the input. For `leaves`, the one record is a whole tree.

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "../../kernels/blake2b.metal"

int main(int, char** argv) {
    std::string name = argv[1];
    u64 len = std::atoi(argv[2]);
    u32 count = std::atoi(argv[3]);
    u64 start = std::atoi(argv[4]);
    LeafRun run = {start, len, 0, 0, 1};
    u64 input_len = start + len * count;
    if (name == "leaves") count = (len + LEAF_LEN - 1) / LEAF_LEN;

    // As on a GPU, the last group has threads to spare.
    u32 per_thread = name == "v3" || name == "v4" ? 2 : 1;
    u32 threads = (count + per_thread - 1) / per_thread + 31;
    std::vector<Words> input(input_len / 32 + 1), output(2 * threads);
    // What lies after the input must not matter.
    input.back() = Words{{~0ul, ~0ul, ~0ul, ~0ul}};
    if (std::fread(input.data(), 1, input_len, stdin) != input_len) return 2;

    for (u32 i = 0; i < threads; i++) {
        if (name == "v1") v1(input.data(), output.data(), count, i);
        if (name == "v2") v2(input.data(), output.data(), count, i);
        if (name == "v3") v3(input.data(), output.data(), count, i);
        if (name == "v4") v4(input.data(), output.data(), count, i);
        if (name == "records") records((const Chunk*)input.data(), output.data(), count, start, len, i);
        if (name == "leaves") leaves((const Chunk*)input.data(), output.data(), run, i);
    }

    std::fwrite(output.data(), 32, count, stdout);
    for (size_t i = count; i < output.size(); i++) {
        if (output[i].w[0] != 0) return 1;
    }
}
