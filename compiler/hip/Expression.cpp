#include "compiler/hip/Expression.h"

#include "compiler/c/Text.h"
#include "compiler/hip/Needs.h"
#include "compiler/hip/Statements.h"
#include "compiler/ir/Host.h"
#include "compiler/ir/Wave.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <hpk/call.h>

#include <charconv>

namespace hpk::compiler {

std::string valueType(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return llvm::formatv("hpk::vec<{0}, {1}>", valueType(vector.getElementType()),
                         vector.getNumElements());
  if (isa<FloatType>(type))
    return type.isF64()   ? "double"
           : type.isF32() ? "float"
           : type.isF16() ? "hpk::f16"
                          : "hpk::bf16";
  if (type.isInteger(1))
    return "bool";
  if (type.isInteger(16))
    return "short";
  return type.isInteger(8) ? "uint8_t" : type.isInteger(32) ? "int32_t" : "int64_t";
}

std::string declaredType(Type type) {
  return TypeSwitch<Type, std::string>(type)
      .Case([](host::CallType) { return "hpk_call *"; })
      .Case([](host::BufferType) { return "hpk_array *"; })
      .Case([](host::FaultType) { return "hpk_fault *"; })
      .Case([](MemRefType memory) { return valueType(memory.getElementType()) + " *"; })
      .Default([](Type value) { return valueType(value) + " "; });
}

// Literals

/// The shortest digits that give the value back.
template <typename Real>
static std::string digitsOf(Real value) {
  std::array<char, 40> buffer{};
  std::string digits(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value).ptr);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

static Expression floatLiteral(double value, Type type) {
  if (type.isF16() || type.isBF16())
    return {(type.isF16() ? "hpk::to_f16(" : "hpk::to_bf16(") +
            floatLiteral(value, Float32Type::get(type.getContext())).text + ")"};
  if (std::isnan(value))
    return {"hpk::nan<" + valueType(type) + ">()"};
  if (std::signbit(value))
    return {"-" + floatLiteral(-value, type).text, Precedence::Prefix};
  if (std::isinf(value))
    return {"hpk::infinity<" + valueType(type) + ">()"};
  return {type.isF64() ? digitsOf(value) : digitsOf(static_cast<float>(value)) + "f"};
}

Expression literal(Attribute value) {
  if (auto elements = dyn_cast<DenseElementsAttr>(value))
    return vectorLiteral(elements);
  if (auto real = dyn_cast<FloatAttr>(value))
    return floatLiteral(real.getValueAsDouble(), real.getType());
  auto integer = cast<IntegerAttr>(value);
  APInt bits = integer.getValue();
  if (integer.getType().isInteger(1))
    return {bits.isZero() ? "false" : "true"};
  if (integer.getType().isInteger(8))
    return {std::to_string(bits.getZExtValue()), Precedence::Primary, false};
  // C has no literal for the lowest value: it negates one that is too large.
  if (bits.isMinSignedValue())
    return {std::to_string(bits.getSExtValue() + 1) + " - 1", Precedence::Sum, false};
  return {std::to_string(bits.getSExtValue()),
          bits.isNegative() ? Precedence::Prefix : Precedence::Primary, false};
}

// Shapes of expressions

Expression ExpressionPrinter::print(Value value) {
  auto variable = variables.find(value);
  return variable != variables.end() ? Expression{variable->second}
                                     : printOp(value.getDefiningOp());
}

std::string ExpressionPrinter::printList(ValueRange values) {
  return llvm::join(llvm::map_to_vector(values, [&](Value value) { return print(value).text; }),
                    ", ");
}

std::string ExpressionPrinter::printCell(Operation *access, Value memory, ValueRange indices) {
  if (access->hasAttr(offset32Attribute))
    return call("hpk::at32", {memory, indices[0]}).text;
  std::string cell = print(memory).text;
  for (Value index : indices)
    cell += "[" + print(index).text + "]";
  return indices.empty() && isa<BlockArgument>(memory) ? "*" + cell : cell;
}

Expression ExpressionPrinter::printNegation(Value condition) {
  return {"!" + print(condition).within(Precedence::Primary), Precedence::Prefix};
}

static Expression join(const Expression &lhs, StringRef symbol, const Expression &rhs,
                       Precedence precedence) {
  auto tighter = static_cast<Precedence>(static_cast<int>(precedence) + 1);
  Precedence left = precedence, right = tighter;
  // Parentheses that C does not need, but that its compilers ask for.
  if (precedence == Precedence::Or)
    left = right = Precedence::Equality;
  if (precedence == Precedence::Equality)
    left = right = Precedence::Sum;
  if (precedence == Precedence::And)
    right = precedence;
  if (precedence == Precedence::Bits)
    left = right = Precedence::Prefix;
  return {lhs.within(left) + " " + symbol.str() + " " + rhs.within(right), precedence};
}

Expression ExpressionPrinter::infix(Value lhs, StringRef symbol, Value rhs, Precedence precedence) {
  Expression left = print(lhs), right = print(rhs);
  if (!left.hasExactType && !right.hasExactType)
    left = {valueType(lhs.getType()) + "(" + left.text + ")"};
  // x + -1 reads better as x - 1.
  if (symbol == "+" && right.precedence == Precedence::Prefix && right.text[0] == '-')
    return join(left, "-", {right.text.substr(1)}, precedence);
  return join(left, symbol, right, precedence);
}

Expression ExpressionPrinter::call(StringRef function, ValueRange arguments) {
  return {function.str() + "(" + printList(arguments) + ")"};
}

/// For a template that wants both operands of one type.
Expression ExpressionPrinter::callTemplate(StringRef function, Operation *op) {
  Expression lhs = print(op->getOperand(0)), rhs = print(op->getOperand(1));
  std::string name = function.str();
  // `long` and `long long` differ to a template, and a literal can bring either into a sum.
  if (Type type = op->getResult(0).getType();
      type.isIndex() || !lhs.hasExactType || !rhs.hasExactType)
    name += "<" + valueType(type) + ">";
  return {name + "(" + lhs.text + ", " + rhs.text + ")"};
}

Expression ExpressionPrinter::choice(Value condition, Value ifTrue, Value ifFalse) {
  if (ifTrue.getType().isInteger(1) && matchPattern(ifFalse, m_Zero()))
    return infix(condition, "&&", ifTrue, Precedence::And);
  if (ifTrue.getType().isInteger(1) && matchPattern(ifTrue, m_One()))
    return infix(condition, "||", ifFalse, Precedence::Or);
  Expression then = print(ifTrue), otherwise = print(ifFalse);
  return {print(condition).within(Precedence::Or) + " ? " + then.within(Precedence::Or) + " : " +
              otherwise.within(Precedence::Choice),
          Precedence::Choice, then.hasExactType || otherwise.hasExactType};
}

// Ops

/// Signed overflow is undefined in C++, so only arithmetic that cannot wrap gets an operator.
Expression ExpressionPrinter::printIntegerArithmetic(Operation *op) {
  bool adds = isa<arith::AddIOp>(op), multiplies = isa<arith::MulIOp>(op);
  if (!cast<arith::ArithIntegerOverflowFlagsInterface>(op).hasNoSignedWrap())
    return callTemplate(adds         ? "hpk::wrapping_add"
                        : multiplies ? "hpk::wrapping_mul"
                                     : "hpk::wrapping_sub",
                        op);
  return infix(op->getOperand(0),
               adds         ? "+"
               : multiplies ? "*"
                            : "-",
               op->getOperand(1), multiplies ? Precedence::Product : Precedence::Sum);
}

std::pair<std::string, Expression> ExpressionPrinter::printFusedTerm(Operation *fma) {
  Expression factor = print(fma->getOperand(1));
  bool subtracts = factor.precedence == Precedence::Prefix && factor.text[0] == '-';
  if (subtracts)
    factor = {factor.text.substr(1)};
  return {subtracts ? "-" : "+", join(print(fma->getOperand(0)), "*", factor, Precedence::Product)};
}

/// clang fuses within an expression, and of two products takes the first.
Expression ExpressionPrinter::printMultiplyAdd(Operation *fma) {
  Expression addend = print(fma->getOperand(2));
  bool subtracts = addend.precedence == Precedence::Prefix && addend.text[0] == '-';
  if (!subtracts && addend.precedence != Precedence::Product) {
    auto [sign, product] = printFusedTerm(fma);
    return join(addend, sign, product, Precedence::Sum);
  }
  if (subtracts) {
    auto negation = fma->getOperand(2).getDefiningOp<arith::NegFOp>();
    addend = negation ? print(negation.getOperand()) : Expression{addend.text.substr(1)};
  }
  return join(infix(fma->getOperand(0), "*", fma->getOperand(1), Precedence::Product),
              subtracts ? "-" : "+", addend, Precedence::Sum);
}

Expression ExpressionPrinter::printComparison(Operation *op) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  auto floats = dyn_cast<arith::CmpFOp>(op);
  StringRef predicate = floats ? stringifyEnum(floats.getPredicate())
                               : stringifyEnum(cast<arith::CmpIOp>(op).getPredicate());
  if (predicate == "une" && lhs == rhs)
    return call("hpk::isnan", lhs);
  if (floats ? llvm::is_contained({"one", "ueq", "ord", "uno"}, predicate) : predicate[0] == 'u')
    op->emitOpError("has the predicate `") << predicate << "`, which has no spelling in HIP";
  if (floats && predicate[0] == 'u' && predicate != "une") {
    std::string opposite =
        std::string(predicate[1] == 'l' ? ">" : "<") + (predicate[2] == 't' ? "=" : "");
    return {"!(" + infix(lhs, opposite, rhs, Precedence::Order).text + ")", Precedence::Prefix};
  }
  // C's comparisons of floats are the ordered ones, but for `!=`.
  StringRef symbol = llvm::StringSwitch<StringRef>(predicate.take_back(2))
                         .Case("eq", "==")
                         .Case("ne", "!=")
                         .Case("lt", "<")
                         .Case("le", "<=")
                         .Case("gt", ">")
                         .Case("ge", ">=");
  if (predicate == "eq" && isa_and_nonnull<host::RuntimeOp>(lhs.getDefiningOp()) &&
      matchPattern(rhs, m_Zero()))
    return printNegation(lhs);
  return infix(lhs, symbol, rhs,
               symbol == "==" || symbol == "!=" ? Precedence::Equality : Precedence::Order);
}

Expression ExpressionPrinter::printConversion(Operation *op) {
  Value operand = op->getOperand(0);
  Type from = operand.getType(), to = op->getResult(0).getType();
  if (valueType(from) == valueType(to))
    return print(operand);
  if (auto vector = dyn_cast<VectorType>(to))
    return call("hpk::convert<" + valueType(vector.getElementType()) + ">", operand);
  if (to.isF16() || to.isBF16())
    return call(to.isF16() ? "hpk::to_f16" : "hpk::to_bf16", operand);
  if (from.isF16() || from.isBF16()) {
    Expression wide = call("hpk::to_f32", operand);
    return to.isF32() ? wide : Expression{"double(" + wide.text + ")"};
  }
  return call(valueType(to), operand);
}

/// On booleans these are logic. Other integers must not be shifted out of range.
Expression ExpressionPrinter::printBitOperation(Operation *op) {
  Value lhs = op->getOperand(0), rhs = op->getOperand(1);
  bool both = isa<arith::AndIOp>(op), either = isa<arith::OrIOp>(op);
  if (isa<arith::ShRUIOp>(op))
    return callTemplate("hpk::shift_right", op);
  if (!lhs.getType().isInteger(1)) {
    StringRef other = isa<arith::XOrIOp>(op) ? "^" : isa<arith::ShLIOp>(op) ? "<<" : ">>";
    Expression left = print(lhs);
    if (!left.hasExactType)
      left = {valueType(lhs.getType()) + "(" + left.text + ")"};
    return join(left, both ? "&" : either ? "|" : other, print(rhs), Precedence::Bits);
  }
  if (both || either)
    return infix(lhs, both ? "&&" : "||", rhs, both ? Precedence::And : Precedence::Or);
  return matchPattern(rhs, m_One()) ? printNegation(lhs)
                                    : infix(lhs, "!=", rhs, Precedence::Equality);
}

Expression ExpressionPrinter::printAtomic(memref::AtomicRMWOp update) {
  using enum arith::AtomicRMWKind;
  arith::AtomicRMWKind kind = update.getKind();
  if (!llvm::is_contained({addi, addf, maxs, mins}, kind))
    update.emitOpError("has no spelling in HIP");
  return {llvm::formatv("hpk::atomic_{0}(&{1}, {2})", stringifyEnum(kind).take_front(3),
                        printCell(update, update.getMemref(), update.getIndices()),
                        print(update.getValue()).text)};
}

std::optional<Expression> ExpressionPrinter::printWaveOp(Operation *op) {
  auto text = [&](Value value) { return print(value).text; };
  auto spell = [](const char *format, const auto &...parts) {
    return Expression{llvm::formatv(format, parts...)};
  };
  // The template takes its type from the value.
  auto typed = [&](Value value) {
    return print(value).hasExactType ? text(value) : call(valueType(value.getType()), value).text;
  };
  return TypeSwitch<Operation *, std::optional<Expression>>(op)
      .Case([&](wave::ShuffleXorOp shuffle) {
        return spell("hpk::shuffle_xor({0}, {1}, {2})", typed(shuffle.getValue()),
                     shuffle.getMask(), shuffle.getWidth());
      })
      .Case([&](wave::ShuffleOp shuffle) {
        return spell("hpk::shuffle({0}, {1}, {2})", typed(shuffle.getValue()),
                     text(shuffle.getLane()), shuffle.getWidth());
      })
      .Case([&](wave::BallotOp ballot) {
        return spell("hpk::ballot({0}, {1})", text(ballot.getCondition()), ballot.getWidth());
      })
      .Case([&](wave::CountOp) { return call("hpk::count_below", op->getOperands()); })
      .Case([&](wave::SyncOp sync) { return spell("hpk::team_sync({0})", sync.getWidth()); })
      .Case<wave::SignalOp, wave::AwaitOp>([&](auto flag) {
        return spell("hpk::{0}(&{1}, {2})", op->getName().stripDialect(),
                     printCell(op, flag.getFlags(), flag.getCell()), text(flag.getValue()));
      })
      .Case([&](wave::UniformOp shared) {
        Expression narrow = call("hpk::uniform", shared.getValue());
        return shared.getType().isIndex() ? Expression{"int64_t(" + narrow.text + ")"} : narrow;
      })
      .Case([&](wave::ScheduleFenceOp) { return call("hpk::schedule_fence", {}); })
      .Case([&](wave::LdsBarrierOp) { return call("hpk::lds_barrier", {}); })
      .Case([&](wave::AlignedOp test) {
        return spell("hpk::aligned<{0}>(&{1})", test.getLength(),
                     printCell(test, test.getCells(), test.getFirst()));
      })
      .Default(std::nullopt);
}

Expression ExpressionPrinter::printOp(Operation *op) {
  if (std::optional<Expression> wave = printWaveOp(op))
    return *wave;
  if (std::optional<Expression> vector = printVectorOp(op))
    return *vector;
  auto binary = [&](StringRef symbol, Precedence precedence) {
    return [=, this](Operation *) {
      return infix(op->getOperand(0), symbol, op->getOperand(1), precedence);
    };
  };
  auto helper = [&](StringRef name) {
    return [=, this](Operation *) { return call(name, op->getOperands()); };
  };
  auto generic = [&](StringRef name) {
    return [=, this](Operation *) { return callTemplate(name, op); };
  };
  auto coordinate = [&](StringRef name) {
    return [=](auto id) {
      return Expression{("int64_t(" + name + "." + stringifyEnum(id.getDimension()) + ")").str()};
    };
  };

  return TypeSwitch<Operation *, Expression>(op)
      .Case([](arith::ConstantOp constant) { return literal(constant.getValue()); })
      .Case([](host::TextOp text) { return Expression{quoted(text.getText())}; })
      .Case<arith::AddIOp, arith::SubIOp, arith::MulIOp>(
          [&](Operation *) { return printIntegerArithmetic(op); })
      .Case<arith::AddFOp>(binary("+", Precedence::Sum))
      .Case<arith::SubFOp>(binary("-", Precedence::Sum))
      .Case<arith::MulFOp>(binary("*", Precedence::Product))
      .Case([&](math::FmaOp) { return printMultiplyAdd(op); })
      .Case<arith::DivFOp, arith::DivSIOp>(binary("/", Precedence::Product))
      .Case<arith::RemSIOp>(binary("%", Precedence::Product))
      .Case<arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::ShLIOp, arith::ShRSIOp,
            arith::ShRUIOp>([&](Operation *) { return printBitOperation(op); })
      .Case([&](arith::NegFOp negation) {
        return Expression{"-" + print(negation.getOperand()).within(Precedence::Primary),
                          Precedence::Prefix};
      })
      .Case<arith::CmpIOp, arith::CmpFOp>([&](Operation *) { return printComparison(op); })
      .Case<arith::ExtFOp, arith::TruncFOp, arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp,
            arith::IndexCastOp, arith::SIToFPOp, arith::UIToFPOp>(
          [&](Operation *) { return printConversion(op); })
      .Case([&](arith::SelectOp select) {
        if (isa<VectorType>(select.getType()))
          return call("hpk::select", op->getOperands());
        return choice(select.getCondition(), select.getTrueValue(), select.getFalseValue());
      })
      .Case([&](scf::IfOp branch) {
        return choice(branch.getCondition(), branch.thenYield().getOperand(0),
                      branch.elseYield().getOperand(0));
      })
      .Case<arith::MinSIOp, arith::MinimumFOp>(generic("hpk::min"))
      .Case<arith::MaxSIOp, arith::MaximumFOp>(generic("hpk::max"))
      .Case<ir::DivOp>(generic("hpk::floor_div"))
      .Case<ir::ModOp>(generic("hpk::floor_mod"))
      .Case<ir::InsideOp>(helper("hpk::inside"))
      .Case([&](ir::FoldOp fold) {
        return call(("hpk::" + stringifyEnum(fold.getRule())).str(), op->getOperands());
      })
      .Case([&](ir::SaturateOp cast) {
        return call("hpk::saturate<" + valueType(cast.getType()) + ">", cast.getOperand());
      })
      .Case<math::AbsFOp>(helper("hpk::abs"))
      .Case<math::CopySignOp>(helper("hpk::copysign"))
      .Case<math::CtPopOp>(helper("hpk::count_ones"))
      .Case<math::CountLeadingZerosOp>(helper("hpk::leading_zeros"))
      .Case<math::CountTrailingZerosOp>(helper("hpk::trailing_zeros"))
      .Case([&](arith::BitcastOp cast) {
        return call("hpk::bit_cast<" + valueType(cast.getType()) + ">", cast.getIn());
      })
      .Case([&](memref::AtomicRMWOp update) { return printAtomic(update); })
      .Case<math::PowFOp>(helper("hpk::pow"))
      .Case<math::RoundEvenOp>(helper("hpk::round"))
      .Case<math::FloorOp, math::CeilOp, math::SqrtOp, math::ExpOp, math::LogOp, math::SinOp,
            math::CosOp, math::TanOp, math::TanhOp, math::Atan2Op, math::ErfOp>([&](Operation *) {
        return call(("hpk::" + op->getName().stripDialect()).str(), op->getOperands());
      })
      .Case([&](memref::LoadOp load) {
        std::string cell = printCell(load, load.getMemRef(), load.getIndices());
        return Expression{cell, cell[0] == '*' ? Precedence::Prefix : Precedence::Primary};
      })
      .Case([&](memref::ViewOp view) {
        return Expression{"(" + declaredType(view.getType()) + ")&" +
                              printCell(view, view.getSource(), view.getByteShift()),
                          Precedence::Prefix};
      })
      .Case<gpu::ThreadIdOp>(coordinate("threadIdx"))
      .Case<gpu::BlockIdOp>(coordinate("blockIdx"))
      .Case<gpu::GridDimOp>(coordinate("gridDim"))
      .Case<host::FaultedOp>(helper("hpk::faulted"))
      .Case([&](host::BeginOp begin) {
        std::string needs;
        if (auto list = begin->getAttrOfType<ArrayAttr>(needsAttribute))
          for (Attribute need : list) {
            auto text = dyn_cast<StringAttr>(need);
            needs += ", " + (text ? quoted(text.getValue()) : literal(need).text);
          }
        return Expression{
            llvm::formatv("hpk_call_begin{0}({1}, {2}, HPK_KERNELS_LINKED, nullptr{3})",
                          needs.empty() ? "" : "_needing", print(begin.getQueue()).text,
                          HPK_CALL_VERSION, needs)};
      })
      .Case([&](host::RuntimeOp runtime) {
        auto arguments = llvm::map_to_vector(runtime.getArguments(), [&](Value argument) {
          return (argument.getDefiningOp<memref::AllocaOp>() ? "&" : "") + print(argument).text;
        });
        return Expression{runtime.getCallee().str() + "(" + llvm::join(arguments, ", ") + ")"};
      })
      .Default([](Operation *unknown) {
        unknown->emitOpError("has no spelling in HIP");
        return Expression{"?"};
      });
}

} // namespace hpk::compiler
