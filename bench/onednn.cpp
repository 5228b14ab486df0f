// Times oneDNN on one convolution with bias and ReLU, for layers.py.
//
// The folder holds x.npy in NHWC, w.npy in KRSC and b.npy. They are reordered beforehand into the
// layouts that oneDNN chooses. The result goes to onednn.f32 in NHWC, and the time to the output.
#include <oneapi/dnnl/dnnl.hpp>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <sys/mman.h>

using dnnl::memory;
using Tag = memory::format_tag;

namespace {

const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
dnnl::stream stream(engine);

memory::desc describe(const memory::dims &extents, Tag layout = Tag::any) {
  return {extents, memory::data_type::f32, layout};
}

/// On huge pages, as hpkc's arrays are.
memory allocate(const memory::desc &description) {
  constexpr size_t hugePage = 2 << 20;
  size_t bytes = (description.get_size() / hugePage + 1) * hugePage;
  void *cells = std::aligned_alloc(hugePage, bytes);
  madvise(cells, bytes, MADV_HUGEPAGE);
  return {description, engine, cells};
}

memory reorder(memory from, const memory::desc &layout) {
  memory to = allocate(layout);
  dnnl::reorder(from, to).execute(stream, from, to);
  stream.wait();
  return to;
}

/// The cells of a .npy file are its last bytes.
memory load(const std::string &path, const memory::desc &stored, const memory::desc &wanted) {
  memory cells(stored, engine);
  auto bytes = static_cast<std::streamsize>(stored.get_size());
  std::ifstream file(path, std::ios::binary);
  file.exceptions(std::ios::failbit);
  file.seekg(-bytes, std::ios::end).read(static_cast<char *>(cells.get_data_handle()), bytes);
  return reorder(cells, wanted);
}

} // namespace

int main(int count, char **words) {
  if (count != 14) {
    std::fputs("usage: FOLDER REPEATS N C K H W R S STRIDE PAD DILATION GROUPS\n", stderr);
    return 2;
  }
  std::string folder = words[1];
  auto next = [word = words + 2]() mutable { return std::stol(*word++); };
  long repeats = next(), n = next(), c = next(), k = next(), h = next(), w = next(), r = next(),
       s = next(), stride = next(), pad = next(), dilation = next(), groups = next();
  auto outputs = [&](long cells, long taps) {
    return (cells + 2 * pad - dilation * (taps - 1) - 1) / stride + 1;
  };
  memory::dims image = {n, c, h, w}, result = {n, k, outputs(h, r), outputs(w, s)};
  memory::dims filter = {k / groups, c / groups, r, s};
  if (groups > 1)
    filter.insert(filter.begin(), groups);

  dnnl::post_ops relu;
  relu.append_eltwise(dnnl::algorithm::eltwise_relu, 0, 0);
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(relu);
  dnnl::convolution_forward::primitive_desc chosen(
      engine, dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_auto,
      describe(image), describe(filter), describe({k}), describe(result), {stride, stride},
      {dilation - 1, dilation - 1}, {pad, pad}, {pad, pad}, attributes);
  std::unordered_map<int, memory> arguments = {
      {DNNL_ARG_SRC, load(folder + "/x.npy", describe(image, Tag::nhwc), chosen.src_desc())},
      {DNNL_ARG_WEIGHTS,
       load(folder + "/w.npy", describe(filter, groups > 1 ? Tag::gohwi : Tag::ohwi),
            chosen.weights_desc())},
      {DNNL_ARG_BIAS, load(folder + "/b.npy", describe({k}, Tag::x), chosen.bias_desc())},
      {DNNL_ARG_DST, allocate(chosen.dst_desc())}};

  dnnl::convolution_forward convolution(chosen);
  double best = std::numeric_limits<double>::infinity();
  for (long run = 0; run < repeats; ++run) {
    auto start = std::chrono::steady_clock::now();
    convolution.execute(stream, arguments);
    stream.wait();
    std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
    best = std::min(best, spent.count());
  }

  memory plain = reorder(arguments[DNNL_ARG_DST], describe(result, Tag::nhwc));
  std::ofstream(folder + "/onednn.f32", std::ios::binary)
      .write(static_cast<char *>(plain.get_data_handle()),
             static_cast<std::streamsize>(plain.get_desc().get_size()));
  const dnnl::version_t &version = *dnnl::version();
  std::printf(R"({"seconds": %g, "kernel": "%s", "version": "%d.%d.%d"})"
              "\n",
              best, chosen.impl_info_str(), version.major, version.minor, version.patch);
}
