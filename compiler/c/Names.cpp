#include "compiler/c/Names.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>

namespace hpk::compiler {

using llvm::StringRef;

static bool isListed(StringRef name, StringRef words) {
  return llvm::is_contained(llvm::split(words, ' '), name);
}

/// Whether a variable of this name would be a keyword or a macro, or hide what generated code uses.
static bool isReserved(StringRef name) {
  static constexpr StringRef keywords =
      "alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await "
      "co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
      "decltype default delete do double dynamic_cast else enum explicit export extern false float "
      "for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr "
      "operator or or_eq private protected public register reinterpret_cast requires restrict "
      "return short signed sizeof static static_assert static_cast struct switch template this "
      "thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned "
      "using virtual void volatile while xor xor_eq "
      "MASK1 MASK2 ICMP_NE HW_ID MAX_INPUT PIPE_BUF "
      "threadIdx blockIdx blockDim gridDim warpSize hpk "
      "linux unix errno stdin stdout stderr math_errhandling complex imaginary I noreturn "
      "NULL EOF NAN INFINITY BUFSIZ MAXFLOAT CSIGNAL NZERO NFDBITS NDEBUG BYTE_ORDER BIG_ENDIAN "
      "LITTLE_ENDIAN PDP_ENDIAN WNOHANG WEXITED WSTOPPED WNOWAIT WUNTRACED WCONTINUED "
      "EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT EBUSY "
      "EEXIST EXDEV ENODEV EINVAL ENFILE EMFILE ENOTTY EFBIG ENOSPC EROFS EPIPE EDOM ERANGE ELOOP "
      "ETIME EADV EIDRM EBADE EBADR ENOSR ENOANO ECOMM ESTALE EPROTO EUSERS EILSEQ ENOSYS";
  // The families of macros and types in the C, HIP and CUDA headers.
  static const llvm::Regex families(
      "^(u?int[a-z_]*[0-9]*_t|char[0-9]+_t|wchar_t|hip[A-Z_].*|cuda[A-Z_].*|"
      "(HIP|CUDA|CUDART|CU|FLT|DBL|LDBL|FP|HUGE|SEEK|EXIT|CLOCK|CLONE|SCHED|PTHREAD|LC|ADJ|STA)_.*|"
      "st_[acm]time|sa_(handler|sigaction)|si_(pid|uid|addr|status|value)|h_addr|d_fileno|"
      "M_(E|PI|LN|LOG|SQRT|[12]_).*|"
      "[A-Z][A-Z0-9_][A-Z0-9_]+_(MIN|MAX|WIDTH|BIT))$");
  return isListed(name, keywords) || families.match(name);
}

static std::string legalName(StringRef wanted) {
  // The implementation owns leading and doubled underscores, and the runtime its prefix.
  std::string name;
  for (char c : wanted)
    if (char next = llvm::isAlnum(c) ? c : '_'; next != '_' || !StringRef(name).ends_with("_"))
      name += next;
  if (name.empty() || !llvm::isAlpha(name[0]) || StringRef(name).starts_with_insensitive("hpk_"))
    name = "v" + name;
  return isReserved(name) ? name + "_" : name;
}

std::string NameScopes::declare(StringRef wanted) {
  std::string legal = legalName(wanted), name = legal;
  for (int copy = 2; !taken.insert(name).second; ++copy)
    name = StringRef(legal).rtrim('_').str() + "_" + std::to_string(copy);
  declared.push_back(name);
  return name;
}

void NameScopes::leave() {
  for (; declared.size() > marks.back(); declared.pop_back())
    taken.erase(declared.back());
  marks.pop_back();
}

std::string cFunctionName(StringRef wanted) {
  static constexpr StringRef declaredByHeaders =
      "main std min max norm normf rnorm rsqrt rcbrt rhypot sinpi cospi erfinv erfcinv erfcx "
      "normcdf norm3d norm4d rnorm3d rnorm4d sincospi "
      "saturate assert alloca offsetof signbit isfinite isnormal fpclassify dim3 uint ulong ushort "
      "uchar half tm timespec timeval timex FILE size_t time_t clock_t div_t atexit texture "
      "surface "
      "lerp abort clock64 float2 float3 float4 double2 double3 double4 int2 int3 int4";
  // libm's handle also finds what libc defines.
  static void *const cLibrary = dlopen(LIBM_SO, RTLD_LAZY);
  std::string name = legalName(wanted);
  bool isTaken = isListed(name, declaredByHeaders) || (cLibrary && dlsym(cLibrary, name.c_str()));
  return isTaken ? name + "_" : name;
}

} // namespace hpk::compiler
