"""Wraps the printed `.hip` of a program as a library for hpk-run, so that its host code runs."""

import json
import re
from dataclasses import dataclass

from runner import Runner, call

WRAPPER = """
#include <type_traits>
#include <utility>
#include "{variant}.hip"

template <class T>
static T unpack(void *argument) {{
  if constexpr (std::is_pointer_v<T>)
    return static_cast<T>(argument);
  else
    return *static_cast<T *>(argument);
}}
template <class... T, size_t... I>
static hpk_status apply(hpk_status (*kernel)(hpk_queue *, T...), hpk_queue *queue,
                        void *const *arguments, std::index_sequence<I...>) {{
  return kernel(queue, unpack<T>(arguments[I])...);
}}
extern "C" HPK_API const hpk_library_info {variant}{{
    {manifest}, [](hpk_queue *queue, void *const *arguments) {{
      return apply({function}, queue, arguments, std::make_index_sequence<{count}>());
    }}}};
"""


@dataclass
class Printed(Runner):
    """For `sim` devices. The manifest is that of the program's own library."""

    from_library: bool = True

    def library(self, program, options=()):
        compiled = super().library(program, options)
        library = compiled.with_suffix(".printed.so")
        if library.exists():
            return library
        manifest = re.search(rb'\{"collisions":[^\0]*', compiled.read_bytes())[0].decode()
        variants = {"hpk_library": ()}
        if "no_pieces" not in json.loads(manifest):
            variants["hpk_library_pieces"] = ("--pieces",)
        wrappers = [
            self.wrap(program, variant, manifest, (*options, *more))
            for variant, more in variants.items()
        ]
        flags = [
            word for f in ("--cflags", "--libs") for word in call(self.bin / "hpkc", f).split()
        ]
        call(
            "clang++-22",
            "-std=c++17",
            "-DHPK_SIM",
            "-shared",
            "-fPIC",
            *wrappers,
            *flags,
            "-o",
            library,
        )
        return library

    def wrap(self, program, variant, manifest, options):
        source, target = self.folder / f"{variant}.hip", self.device.removeprefix("sim:")
        named = ("--prefix", f"v{len(variant)}_", "--target", target, "-o", source)
        call(self.bin / "hpkc", self.path_of(program), *options, *named)
        header = source.with_suffix(".h").read_text()
        function, parameters = re.search(r"hpk_status\s+(\w+)\((.*?)\);", header, re.S).groups()
        wrapper = source.with_suffix(".cpp")
        wrapper.write_text(
            WRAPPER.format(
                variant=variant,
                manifest=json.dumps(manifest),
                function=function,
                count=parameters.count(","),
            )
        )
        return wrapper
