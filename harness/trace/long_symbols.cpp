// Kernels of CUTLASS or Thrust often have longer symbols than the C++ library will demangle, and it
// has no setting for that. This reads the part of the Itanium C++ ABI's grammar that they use.

#include "trace/long_symbols.hpp"

#include <cxxabi.h>

#include <cctype>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/text.hpp"

namespace kernelgate::internal {
namespace {

struct Unreadable {};

// A pointer's star goes between the two parts, as in "void (*" and ")(int)".
struct Spelling {
  std::string left;
  std::string right = {};
  std::string text() const { return left + right; }
};

std::string Joined(const std::vector<Spelling>& items) {
  std::string text;
  for (const Spelling& item : items) {
    if (!item.left.empty()) text += (text.empty() ? "" : ", ") + item.text();
  }
  return text;
}

std::string ByLibrary(const std::string& mangled) {
  if (std::optional<std::string> text = DemangleShort(mangled)) return *text;
  throw Unreadable();
}

class SymbolReader {
 public:
  explicit SymbolReader(std::string_view text) : rest_(text) {}

  std::string Kernel() {
    const std::string name = Name();
    const std::string parameters(rest_);
    try {
      return Signature(name, true);
    } catch (const Unreadable&) {
      return name + std::string(kMangledParameters) + parameters + ")";
    }
  }

 private:
  char Next() const { return rest_.empty() ? '\0' : rest_.front(); }
  bool AtDigit() const { return std::isdigit(static_cast<unsigned char>(Next())) != 0; }

  std::string Take(std::size_t count) {
    if (count > rest_.size()) throw Unreadable();
    std::string taken(rest_.substr(0, count));
    rest_.remove_prefix(count);
    return taken;
  }

  bool Eat(std::string_view text) {
    const bool found = StartsWith(rest_, text);
    if (found) rest_.remove_prefix(text.size());
    return found;
  }

  std::string Until(char end) {
    std::string taken = Take(rest_.find(end));
    Take(1);
    return taken;
  }

  // "_" is the first, "0_" the second, and so on.
  std::size_t Index(int base) {
    const std::string digits = Until('_');
    return digits.empty() ? 0 : std::strtoul(digits.c_str(), nullptr, base) + 1;
  }

  static const Spelling& At(const std::vector<Spelling>& items, std::size_t index) {
    if (index >= items.size()) throw Unreadable();
    return items[index];
  }

  // Later parts of a symbol refer to earlier ones by number, so a short one can spell a vast name.
  Spelling Spend(Spelling spelling) {
    constexpr std::size_t kMostBytes = 16 << 20;
    spelt_bytes_ += spelling.left.size() + spelling.right.size();
    if (spelt_bytes_ > kMostBytes) throw Unreadable();
    return spelling;
  }

  Spelling Remember(const Spelling& spelling) { return remembered_.emplace_back(Spend(spelling)); }

  Spelling Recalled() {
    if (std::islower(static_cast<unsigned char>(Next())) != 0) return {ByLibrary("S" + Take(1))};
    return Spend(At(remembered_, Index(36)));
  }

  std::string Identifier() {
    std::size_t length = 0;
    while (AtDigit()) length = 10 * length + static_cast<std::size_t>(Take(1)[0] - '0');
    if (length == 0) throw Unreadable();
    const std::string text = Take(length);
    return StartsWith(text, "_GLOBAL__N") ? "(anonymous namespace)" : text;
  }

  std::string Component() {
    Eat("L");  // Internal linkage.
    std::string text;
    if (Eat("cl")) {
      text = "operator()";
    } else if (Eat("Ul")) {
      text = "{lambda" + Parameters();
      Take(1);
      text += "#" + std::to_string(Index(10) + 1) + "}";
    } else {
      text = Identifier();
    }
    while (Eat("B")) text += "[abi:" + Identifier() + "]";
    return text;
  }

  std::string Arguments() {
    std::vector<Spelling> arguments = UntilEnd(&SymbolReader::Argument);
    const std::string text = Joined(arguments);
    const bool ends_in_bracket =
        !arguments.empty() && !arguments.back().left.empty() && text.back() == '>';
    latest_arguments_ = std::move(arguments);
    return "<" + text + (ends_in_bracket ? " >" : ">");
  }

  std::vector<Spelling> UntilEnd(Spelling (SymbolReader::*read)()) {
    std::vector<Spelling> items;
    while (!Eat("E")) items.push_back((this->*read)());
    return items;
  }

  Spelling Argument() {
    const Depth depth(*this);
    if (Eat("J")) return {Joined(UntilEnd(&SymbolReader::Argument))};
    if (Eat("XadL_Z")) {
      const std::string function = Signature(Name(), true);
      Take(2);
      return {"&(" + function + ")"};
    }
    if (!Eat("L")) return Type();
    if (std::islower(static_cast<unsigned char>(Next())) != 0) {
      const std::string wrapped = ByLibrary("1AIL" + Until('E') + "EE");  // "A<64u>"
      return {wrapped.substr(2, wrapped.size() - 3)};
    }
    const std::string type = Type().text();
    const char* const sign = Eat("n") ? "-" : "";
    return {"(" + type + ")" + sign + Until('E')};
  }

  std::string NestedName() {
    const bool is_const = Eat("K");
    std::string name;
    while (!Eat("E")) {
      if (Eat("St")) {
        name = "std";
      } else if (Eat("S")) {
        name = Recalled().text();
      } else {
        name += Eat("I")   ? Arguments()
                : Eat("T") ? At(arguments_, Index(10)).text()
                           : (name.empty() ? "" : "::") + Component();
        if (Next() != 'E') Remember({name});
      }
    }
    is_const_ = is_const;
    return name;
  }

  std::string Name() {
    const Depth depth(*this);
    if (Eat("N")) return NestedName();
    if (Eat("Z")) {
      const std::vector<Spelling> outer = arguments_;
      const std::string function = Signature(Name(), false);
      arguments_ = outer;
      Take(1);
      std::string name = function + "::" + Name();
      if (Eat("_")) Take(1);  // Tells namesakes within the function apart.
      return name;
    }
    is_const_ = false;
    const std::string scope = Eat("St") ? "std::" : "";
    std::string name = scope + Component();
    if (!Eat("I")) return name;
    Remember({name});
    return name + Arguments();
  }

  std::string Parameters() {
    std::vector<Spelling> types;
    while (!rest_.empty() && Next() != 'E') types.push_back(Type());
    const std::string text = Joined(types);
    return text == "void" ? "()" : "(" + text + ")";
  }

  // Only a template's symbol holds its return type.
  std::string Signature(const std::string& name, bool shows_result) {
    const char* const qualifier = is_const_ ? " const" : "";
    if (Next() == 'E' || rest_.empty()) return name;
    std::string result;
    if (!name.empty() && name.back() == '>') {
      arguments_ = latest_arguments_;
      result = Type().text() + " ";
    }
    return (shows_result ? result : "") + name + Parameters() + qualifier;
  }

  Spelling Indirect(const char* sign) {
    Spelling type = Type();
    if (type.right.empty() || type.right.front() == ')') return {type.left + sign, type.right};
    return {type.left + "(" + sign, (type.right.front() == '[' ? ") " : ")") + type.right};
  }

  Spelling NewType() {
    if (Eat("P")) return Indirect("*");
    if (Eat("R")) return Indirect("&");
    if (Eat("O")) return Indirect("&&");
    if (Next() == 'r' || Next() == 'V' || Next() == 'K') {
      std::string qualifiers = Eat("r") ? " restrict" : "";
      if (Eat("V")) qualifiers.insert(0, " volatile");
      if (Eat("K")) qualifiers.insert(0, " const");
      const Spelling type = Type();
      return {type.left + qualifiers, type.right};
    }
    if (Eat("F")) {
      Spelling function{Type().text() + " "};
      function.right = Parameters();
      Take(1);
      return function;
    }
    if (Eat("A")) {
      const std::string size = "[" + Until('_') + "]";
      const Spelling element = Type();
      return {element.left + (element.right.empty() ? " " : ""), size + element.right};
    }
    if (Eat("Dp")) {
      if (Next() != 'T') throw Unreadable();
      return Type();
    }
    if (Eat("T")) return At(arguments_, Index(10));
    return {Name()};
  }

  Spelling Type() {
    const Depth depth(*this);
    if (std::islower(static_cast<unsigned char>(Next())) != 0 && Next() != 'r')
      return {ByLibrary(Take(1))};
    if (Next() == 'D' && !StartsWith(rest_, "Dp")) return {ByLibrary(Take(2))};
    const bool is_recalled = !StartsWith(rest_, "St") && Eat("S");
    const Spelling type = is_recalled ? Recalled() : Remember(NewType());
    return Eat("I") ? Remember({type.text() + Arguments()}) : type;
  }

  // Bounds the recursion.
  struct Depth {
    explicit Depth(SymbolReader& reader) : levels(reader.depth_) {
      constexpr int kDeepest = 400;
      if (++levels > kDeepest) throw Unreadable();
    }
    ~Depth() { --levels; }
    int& levels;
  };

  std::string_view rest_;
  std::vector<Spelling> remembered_;
  std::size_t spelt_bytes_ = 0;
  std::vector<Spelling> arguments_;  // Of the function whose parameters are being read.
  std::vector<Spelling> latest_arguments_;
  bool is_const_ = false;  // Of the latest name.
  int depth_ = 0;
};

}  // namespace

std::optional<std::string> DemangleShort(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  return name ? std::optional<std::string>(name.get()) : std::nullopt;
}

std::optional<std::string> DemangleLong(std::string_view symbol) try {
  if (!StartsWith(symbol, "_Z")) return std::nullopt;
  return SymbolReader(symbol.substr(2)).Kernel();
} catch (const Unreadable&) {
  return std::nullopt;
}

}  // namespace kernelgate::internal
