// Runs a Metal kernel on the host, one thread after another:
//   host KERNEL RECORD_LEN COUNT <records >digests

#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "../../kernels/blake2b.metal"

int main(int, char** argv) {
    std::string name = argv[1];
    u64 len = std::atoi(argv[2]);
    u32 count = std::atoi(argv[3]);

    // As on a GPU, the last group has threads to spare.
    u32 per_thread = name == "v3" || name == "v4" ? 2 : 1;
    u32 threads = (count + per_thread - 1) / per_thread + 31;
    std::vector<Words> input(len * count / 32 + 1), output(2 * threads);
    if (std::fread(input.data(), len, count, stdin) != count) return 2;

    for (u32 i = 0; i < threads; i++) {
        if (name == "v1") v1(input.data(), output.data(), count, i);
        if (name == "v2") v2(input.data(), output.data(), count, i);
        if (name == "v3") v3(input.data(), output.data(), count, i);
        if (name == "v4") v4(input.data(), output.data(), count, i);
        if (name == "records") records((const u8*)input.data(), output.data(), count, len, i);
    }

    std::fwrite(output.data(), 32, count, stdout);
    for (size_t i = count; i < output.size(); i++) {
        if (output[i].w[0] != 0) return 1;
    }
}
