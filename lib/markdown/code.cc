#include "lib/markdown/code.h"

#include <cmark-gfm-core-extensions.h>
#include <cmark-gfm.h>

#include <memory>
#include <mutex>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"

namespace agentvault {
namespace {

using Document = std::unique_ptr<cmark_node, decltype(&cmark_node_free)>;

Document Parse(const std::string& markdown) {
  // The library keeps its extensions' special characters in a global table.
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cmark_gfm_core_extensions_ensure_registered();
  const std::unique_ptr<cmark_parser, decltype(&cmark_parser_free)> parser(
      cmark_parser_new(CMARK_OPT_DEFAULT), &cmark_parser_free);
  // A cell's edge and a bare URL each outrank a backtick.
  for (const char* name : {"table", "autolink"}) {
    cmark_parser_attach_syntax_extension(parser.get(),
                                         cmark_find_syntax_extension(name));
  }
  cmark_parser_feed(parser.get(), markdown.data(), markdown.size());
  return {cmark_parser_finish(parser.get()), &cmark_node_free};
}

void AddFence(cmark_node* node, std::vector<Fence>& fences) {
  int length = 0;
  int indent = 0;
  char mark = 0;
  if (cmark_node_get_fenced(node, &length, &indent, &mark) == 0) return;
  fences.push_back(
      {static_cast<size_t>(cmark_node_get_start_line(node) - 1),
       static_cast<size_t>(cmark_node_get_end_line(node) - 1), indent > 0,
       std::string(cmark_node_next(node) == nullptr ? length : 0, mark)});
}

// More backticks than `text` has in a row.
std::string MarkAround(absl::string_view text, size_t least) {
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    least = std::max(least, run + 1);
  }
  std::string mark(least, '`');
  return mark;
}

}  // namespace

Code FindCode(absl::string_view markdown) {
  // A fence that is left open takes in this last paragraph.
  const Document document = Parse(absl::StrCat(markdown, "\n\nend\n"));
  const std::unique_ptr<cmark_iter, decltype(&cmark_iter_free)> walk(
      cmark_iter_new(document.get()), &cmark_iter_free);
  Code code;
  while (cmark_iter_next(walk.get()) != CMARK_EVENT_DONE) {
    cmark_node* node = cmark_iter_get_node(walk.get());
    const cmark_node_type type = cmark_node_get_type(node);
    if (type != CMARK_NODE_CODE && type != CMARK_NODE_CODE_BLOCK) continue;
    code.pieces.emplace_back(cmark_node_get_literal(node));
    if (cmark_node_parent(node) == document.get()) AddFence(node, code.fences);
  }
  return code;
}

// The parser gives no exact place for a code span. So each part is swapped for
// its number, between marks that the text lacks, and looked for in the code.
std::vector<bool> AreInCode(absl::string_view markdown,
                            const std::vector<absl::string_view>& parts) {
  static constexpr const char* kMark = "\uE000";
  std::string probe;
  const auto add_text = [&probe](absl::string_view text) {
    probe += absl::StrReplaceAll(text, {{kMark, "\uE001"}});
  };
  size_t done = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const size_t start = parts[i].data() - markdown.data();
    add_text(markdown.substr(done, start - done));
    absl::StrAppend(&probe, kMark, i, kMark);
    done = start + parts[i].size();
  }
  add_text(markdown.substr(done));

  std::vector<bool> in_code(parts.size());
  for (const std::string& piece : FindCode(probe).pieces) {
    const std::vector<std::string> fields = absl::StrSplit(piece, kMark);
    for (size_t i = 1; i < fields.size(); i += 2)
      in_code.at(std::stoul(fields[i])) = true;
  }
  return in_code;
}

std::string CodeSpan(absl::string_view text) {
  const std::string mark = MarkAround(text, 1);
  const char* space = mark.size() > 1 ? " " : "";
  return absl::StrCat(mark, space, text, space, mark);
}

std::string CodeBlock(absl::string_view language, absl::string_view text) {
  const std::string mark = MarkAround(text, 3);
  const bool is_ended = text.empty() || text.back() == '\n';
  return absl::StrCat(mark, language, "\n", text, is_ended ? "" : "\n", mark);
}

std::string CloseFence(absl::string_view markdown) {
  const std::vector<Fence> fences = FindCode(markdown).fences;
  if (fences.empty() || fences.back().missing_mark.empty())
    return std::string(markdown);
  return absl::StrCat(markdown, "\n", fences.back().missing_mark);
}

absl::string_view CutOutsideCode(absl::string_view markdown, size_t max_bytes) {
  if (markdown.size() <= max_bytes) return markdown;
  size_t size = markdown.rfind('\n', max_bytes);
  if (size == absl::string_view::npos || size < max_bytes / 2) size = max_bytes;
  while (size > 0 && Utf8Length(markdown.substr(size)) == 0) --size;
  const std::vector<Fence> fences = FindCode(markdown.substr(0, size)).fences;
  if (!fences.empty() && !fences.back().missing_mark.empty()) {
    size = 0;
    for (size_t line = 0; line < fences.back().first_line; ++line)
      size = markdown.find('\n', size) + 1;
  }
  return markdown.substr(0, size);
}

}  // namespace agentvault
