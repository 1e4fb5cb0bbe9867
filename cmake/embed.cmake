# Writes every file under ROOT into OUTPUT, as the table that jit/support/templates.h declares.
file(GLOB_RECURSE paths RELATIVE ${ROOT} ${ROOT}/*)
list(SORT paths)
set(rows "")
foreach(path IN LISTS paths)
  file(READ ${ROOT}/${path} text)
  string(APPEND rows "      {\"${path}\", R\"og_template(${text})og_template\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"jit/support/templates.h\"

std::span<const og::Template> og::templates() {
  static constexpr Template kAll[] = {
${rows}  };
  return kAll;
}
")
