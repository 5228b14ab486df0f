// Calls the generated heat3d on a 3x3x3 impulse, and prints the centre and one neighbour.
#include <hpk/runtime.h>

// Must agree with the generated header, which the tests include ahead of this file.
extern "C" hpk_status heat3d(hpk_queue *, float *, int32_t, float, int64_t, int64_t, int64_t);

#include <array>
#include <cstdio>

int main(int, char **arguments) {
  std::array<float, 27> u{};
  u[13] = 1;
  hpk_device *device = nullptr;
  hpk_queue *queue = nullptr;
  hpk_buffer *buffer = nullptr;
  bool failed = hpk_device_open(arguments[1], &device) || hpk_queue_create(device, &queue) ||
                hpk_buffer_create(device, sizeof u, &buffer) ||
                hpk_queue_upload(queue, buffer, 0, u.data(), sizeof u) ||
                heat3d(queue, static_cast<float *>(hpk_buffer_data(buffer)), 1, 0.125f, 3, 3, 3) ||
                hpk_queue_download(queue, u.data(), buffer, 0, sizeof u) ||
                hpk_queue_synchronize(queue);
  if (failed)
    std::printf("failed: %s\n", hpk_last_error());
  else
    std::printf("%g %g\n", u[13], u[14]);
  hpk_buffer_destroy(buffer);
  hpk_queue_destroy(queue);
  hpk_device_close(device);
  return failed;
}
