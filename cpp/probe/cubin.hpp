// What a cubin, which is an ELF file, says about its kernels and about how it was built.
#pragma once

#include <elf.h>

#include <cstdint>
#include <cstring>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace probe {

struct Build {
  std::string architecture;  // of the machine code, such as sm_90a
  std::string ptx;           // of the PTX that it was made from, such as compute_75
  std::string compiler;      // the release of CUDA, such as 13.0
  bool is_debug = false;
};

struct Code {
  std::uint64_t digest = 0xcbf29ce484222325;  // FNV-1a
  std::uint64_t bytes = 0;
  std::uint32_t stack_bytes = 0;  // of each thread, for spilled registers and local arrays
};

// Its methods throw std::out_of_range if the image is cut short or is no cubin.
class Cubin {
 public:
  explicit Cubin(std::string_view image) : image_(image), header_(read<Elf64_Ehdr>(image, 0)) {
    if (image.substr(0, SELFMAG) != ELFMAG) {
      throw std::out_of_range("not an ELF file");
    }
    // Where a count does not fit the header, the first section holds it.
    const auto first = read<Elf64_Shdr>(image, header_.e_shoff);
    const std::size_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
    for (std::size_t i = 0; i < count; ++i) {
      sections_.push_back(read<Elf64_Shdr>(image, header_.e_shoff + i * sizeof(Elf64_Shdr)));
    }
    names_ = content(header_.e_shstrndx != SHN_XINDEX ? header_.e_shstrndx : first.sh_link);
    for (std::size_t i = 0; i < count; ++i) {
      indices_.emplace(name_of(i), i);
    }
  }

  Build build() const {
    Build build;
    unsigned real = header_.e_flags & 0xff;
    unsigned ptx = header_.e_flags >> 16 & 0xff;
    unsigned release = header_.e_version;
    std::string suffix = header_.e_flags & 0x800 ? "a" : "";
    if (header_.e_ident[EI_ABIVERSION] >= 8) {  // CUDA 13 moved these facts into two notes.
      const std::string_view note = section(".note.nv.cuinfo");
      const bool has_note = note.size() >= 30;
      real = header_.e_flags >> 8 & 0xff;
      ptx = has_note ? read<std::uint16_t>(note, 26) : real;
      release = has_note ? read<std::uint16_t>(note, 28) : 0;
      const std::string specific = "sm_" + std::to_string(real) + "a";
      suffix = section(".note.nv.tkinfo").find(specific) != std::string_view::npos ? "a" : "";
    }
    build.architecture = "sm_" + std::to_string(real) + suffix;
    build.ptx = "compute_" + std::to_string(ptx);
    if (release >= 10) {
      build.compiler = std::to_string(release / 10) + "." + std::to_string(release % 10);
    }
    // Optimised code may have line tables and DWARF too, but only -G describes the registers.
    build.is_debug = indices_.count(".nv_debug_info_reg_sass") != 0;
    return build;
  }

  // The code of each function, by its mangled name.
  std::map<std::string, Code> functions() const {
    constexpr std::string_view prefix = ".text.";
    const std::map<std::size_t, std::uint32_t> stacks = stack_sizes();
    std::map<std::string, Code> functions;
    for (const auto& [name, index] : indices_) {
      if (name.substr(0, prefix.size()) == prefix) {
        Code& code = functions[std::string(name.substr(prefix.size()))];
        std::set<std::size_t> seen;
        add_code(index, code, seen);
        const auto stack = stacks.find(index);
        code.stack_bytes = stack != stacks.end() ? stack->second : 0;
      }
    }
    return functions;
  }

 private:
  template <typename T>
  static T read(std::string_view bytes, std::size_t offset) {
    if (offset > bytes.size() || bytes.size() - offset < sizeof(T)) {
      throw std::out_of_range("the cubin is cut short");
    }
    T value;
    std::memcpy(&value, bytes.data() + offset, sizeof(T));
    return value;
  }

  std::string_view name_of(std::size_t index) const {
    const std::string_view rest = names_.substr(sections_.at(index).sh_name);
    return rest.substr(0, rest.find('\0'));
  }

  std::string_view content(std::size_t index) const {
    return image_.substr(sections_.at(index).sh_offset, sections_.at(index).sh_size);
  }

  std::string_view section(std::string_view name) const {
    const auto found = indices_.find(name);
    return found != indices_.end() ? content(found->second) : std::string_view();
  }

  Elf64_Sym symbol(std::size_t index) const {
    return read<Elf64_Sym>(section(".symtab"), index * sizeof(Elf64_Sym));
  }

  // With -G or separate compilation, the functions that a kernel calls have sections of their own.
  void add_code(std::size_t index, Code& code, std::set<std::size_t>& seen) const {
    if (!seen.insert(index).second) {
      return;
    }
    for (const unsigned char byte : content(index)) {
      code.digest = (code.digest ^ byte) * 0x100000001b3;
    }
    code.bytes += sections_[index].sh_size;
    const std::string name(name_of(index));
    for (const auto& [kind, size] :
         {std::pair(".rel", sizeof(Elf64_Rel)), std::pair(".rela", sizeof(Elf64_Rela))}) {
      const std::string_view relocations = section(kind + name);
      for (std::size_t at = 0; at < relocations.size(); at += size) {
        const Elf64_Sym target = symbol(ELF64_R_SYM(read<Elf64_Rel>(relocations, at).r_info));
        const bool is_defined = target.st_shndx != SHN_UNDEF && target.st_shndx < SHN_LORESERVE;
        if (ELF64_ST_TYPE(target.st_info) == STT_FUNC && is_defined) {
          add_code(target.st_shndx, code, seen);
        }
      }
    }
  }

  // By the index of a function's section. Each attribute in .nv.info has a format, a kind, and
  // either a value or the size of the data that follows.
  std::map<std::size_t, std::uint32_t> stack_sizes() const {
    constexpr std::uint8_t has_data = 4;
    constexpr std::uint8_t minimum_stack_size = 0x12;
    constexpr std::uint32_t unknown = 0xffffffff;  // as in a recursive function
    const std::string_view info = section(".nv.info");
    std::map<std::size_t, std::uint32_t> sizes;
    for (std::size_t at = 0; at < info.size(); at += 4) {
      if (read<std::uint8_t>(info, at) != has_data) {
        continue;
      }
      if (read<std::uint8_t>(info, at + 1) == minimum_stack_size) {
        const auto size = read<std::uint32_t>(info, at + 8);
        sizes[symbol(read<std::uint32_t>(info, at + 4)).st_shndx] = size != unknown ? size : 0;
      }
      at += read<std::uint16_t>(info, at + 2);
    }
    return sizes;
  }

  std::string_view image_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Shdr> sections_;
  std::string_view names_;
  std::map<std::string_view, std::size_t> indices_;
};

}  // namespace probe
