// Feeds an array to libpng, one row at a time.
#include "runtime/files/Png.h"

#include "runtime/files/Colours.h"
#include "runtime/support/Error.h"

#include <png.h>

#include <algorithm>
#include <csetjmp>

namespace hpk::files {
namespace {

class Encoder {
public:
  explicit Encoder(const ByteSink &sink)
      : sink(sink), png(png_create_write_struct(PNG_LIBPNG_VER_STRING, this, onError, nullptr)),
        info(png_create_info_struct(png)) {
    if (!info) {
      png_destroy_write_struct(&png, nullptr);
      throw std::bad_alloc();
    }
    png_set_write_fn(png, this, onBytes, [](png_structp) {});
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  }
  ~Encoder() { png_destroy_write_struct(&png, &info); }
  Encoder(const Encoder &) = delete;
  Encoder &operator=(const Encoder &) = delete;

  void begin(int64_t height, int64_t width, bool grey) {
    guard([&] {
      png_set_IHDR(png, info, width, height, 8, grey ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB,
                   PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
      png_write_info(png, info);
    });
  }
  void addRow(const std::vector<uint8_t> &pixels) {
    guard([&] { png_write_row(png, pixels.data()); });
  }
  void end() {
    guard([&] { png_write_end(png, info); });
  }

private:
  /// libpng fails by longjmp and must not see an exception, so the sink is called only after it.
  template <typename Step>
  void guard(Step step) {
    if (setjmp(png_jmpbuf(png)))
      throw Error(HPK_INTERNAL_ERROR, "cannot encode the picture: " + failure);
    step();
    sink(pending);
    pending.clear();
  }

  static void onError(png_structp png, png_const_charp message) {
    static_cast<Encoder *>(png_get_error_ptr(png))->failure = message;
    png_longjmp(png, 1);
  }
  static void onBytes(png_structp png, png_bytep bytes, size_t count) {
    static_cast<Encoder *>(png_get_io_ptr(png))->pending.append(bytes, bytes + count);
  }

  const ByteSink &sink;
  std::string pending, failure;
  png_structp png;
  png_infop info;
};

} // namespace

bool fitsInPng(const Shape &shape) {
  return shape.size() == 2 && std::ranges::min(shape) > 0 &&
         std::ranges::max(shape) <= int64_t{PNG_UINT_31_MAX};
}

void writePng(const Array &array, const ByteSink &sink) {
  std::optional<ColourScale> scale;
  if (bytesOf(array.element) > 1)
    scale.emplace(array);
  int greyStep = array.element == Element::Bool ? 255 : 1;
  size_t rowBytes = array.shape[1] * (scale ? sizeof(Colour) : 1);

  Encoder encoder(sink);
  encoder.begin(array.shape[0], array.shape[1], !scale);
  std::vector<uint8_t> row;
  array.forEachPiece([&](int64_t, std::span<const Number> values) {
    for (Number value : values) {
      if (scale)
        std::ranges::copy(scale->colourOf(value), std::back_inserter(row));
      else
        row.push_back(static_cast<int>(value) * greyStep);
      if (row.size() == rowBytes) {
        encoder.addRow(row);
        row.clear();
      }
    }
  });
  encoder.end();
}

} // namespace hpk::files
