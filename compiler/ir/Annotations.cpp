#include "compiler/ir/Annotations.h"

#include "compiler/ir/Host.h"

#include "llvm/ADT/SetVector.h"

namespace hpk::compiler {

static void append(Operation *op, StringRef list, ArrayRef<Attribute> notes) {
  llvm::SetVector<Attribute> all;
  if (auto earlier = op->getAttrOfType<ArrayAttr>(list))
    all.insert_range(earlier);
  all.insert_range(notes);
  op->setAttr(list, ArrayAttr::get(op->getContext(), all.getArrayRef()));
}

static void note(Operation *root, StringRef list, const Twine &text) {
  Attribute sentence = StringAttr::get(root->getContext(), text);
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa<ir::ForallOp, ir::SerialOp, host::KernelOp>(op))
      return WalkResult::advance();
    append(op, list, sentence);
    return WalkResult::skip();
  });
}

void noteApplied(Operation *op, const Twine &what) { note(op, appliedNotes, what); }
void noteDeclined(Operation *op, const Twine &whatAndWhy) { note(op, declinedNotes, whatAndWhy); }

bool hasDirectives(Operation *statement) {
  return statement->hasAttr(workgroupDirective) || statement->hasAttr(perThreadDirective) ||
         statement->hasAttr(stageDirective);
}

void inheritAnnotations(Operation *to, Operation *from) {
  for (NamedAttribute attribute : from->getDiscardableAttrs()) {
    if (llvm::is_contained({appliedNotes, declinedNotes, workNotes}, attribute.getName().strref()))
      append(to, attribute.getName(), cast<ArrayAttr>(attribute.getValue()).getValue());
    else
      to->setDiscardableAttr(attribute.getName(), attribute.getValue());
  }
}

LogicalResult refuse(Operation *op, const Twine &why) {
  InFlightDiagnostic diagnostic = emitError(op->getLoc(), why);
  diagnostic.getUnderlyingDiagnostic()->getMetadata().emplace_back(StringRef("refusal"));
  return diagnostic;
}

bool isRefusal(Diagnostic &diagnostic) { return !diagnostic.getMetadata().empty(); }

} // namespace hpk::compiler
