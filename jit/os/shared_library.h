// A shared library, opened at run time.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace og {

/// Every failure is a BackendError.
class SharedLibrary {
 public:
  /// By path or by the loader's search. It stays loaded for ever, as a vendor's library must.
  static SharedLibrary open(const std::string& file);
  /// From the bytes of its file, which need no folder that allows execution. It is unloaded with
  /// this object.
  static SharedLibrary from_bytes(std::string_view bytes);
  /// Lets the libraries that are loaded later use its functions. False if it cannot be loaded.
  static bool offer_to_others(const char* file);
  /// Whether the bytes start as the file of a library does.
  static bool has_format(std::string_view bytes);

  /// The path of the library of this name, if the process has loaded it already.
  static std::optional<std::string> path_if_loaded(const std::string& name);
  /// The path at which the loader finds it. The only way to ask is to load it, which is for ever.
  static std::optional<std::string> path_by_loading(const std::string& name);

  [[nodiscard]] void* symbol(const char* name) const;

  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

 private:
  SharedLibrary(const std::string& file, int flags);

  std::shared_ptr<void> handle_;
};

}  // namespace og
