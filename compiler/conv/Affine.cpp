#include "compiler/conv/Affine.h"

#include "compiler/analysis/Linear.h"

namespace hpk::compiler {

/// Values can share operands, so an unbounded walk could take exponential time.
constexpr int maxDepth = 12;
constexpr int64_t maxFactor = int64_t(1) << 26;
constexpr size_t maxProducts = 16;

Coefficient::Coefficient(int64_t constant) { add({constant, {}}); }

void Coefficient::add(const Product &product) {
  auto *like = llvm::find_if(products, [&](const Product &own) {
    return std::ranges::is_permutation(own.values, product.values);
  });
  if (like == products.end())
    products.push_back(product);
  else
    like->factor += product.factor;
  llvm::erase_if(products, [](const Product &own) { return own.factor == 0; });
}

Coefficient Coefficient::operator+(const Coefficient &other) const {
  Coefficient sum = *this;
  for (const Product &product : other.products)
    sum.add(product);
  return sum;
}

Coefficient Coefficient::operator*(const Coefficient &other) const {
  Coefficient result;
  for (const Product &left : products)
    for (Product product : other.products) {
      product.factor *= left.factor;
      llvm::append_range(product.values, left.values);
      result.add(product);
    }
  return result;
}

std::optional<int64_t> Coefficient::constant() const {
  if (products.empty())
    return 0;
  return products.size() == 1 && products[0].values.empty() ? std::optional(products[0].factor)
                                                            : std::nullopt;
}

Value Coefficient::value() const {
  bool isOne = products.size() == 1 && products[0].factor == 1 && products[0].values.size() == 1;
  return isOne ? products[0].values[0] : Value();
}

bool Coefficient::isSmall() const {
  return products.size() <= maxProducts && llvm::all_of(products, [](const Product &product) {
           return product.factor > -maxFactor && product.factor < maxFactor;
         });
}

Index Coefficient::build(Builder &b, Operation *scope) const {
  Value sum = b(0);
  for (const Product &product : products) {
    Value value = b(product.factor);
    for (Value factor : product.values)
      value = b.createOrFold<arith::MulIOp>(hoist(b, factor, scope), value);
    sum = b.createOrFold<arith::AddIOp>(sum, value);
  }
  return b(sum);
}

static Affine operator+(Affine sum, const Affine &other) {
  sum.offset = sum.offset + other.offset;
  for (const auto &[index, factor] : other.terms)
    sum.terms[index] = sum.terms[index] + factor;
  std::erase_if(sum.terms, [](const auto &term) { return term.second.constant() == 0; });
  return sum;
}

static Affine operator*(Affine product, const Coefficient &factor) {
  product.offset = product.offset * factor;
  for (auto &term : product.terms)
    term.second = term.second * factor;
  return product + Affine();
}

static std::optional<Affine> parse(Value value, ArrayRef<Value> indices, Operation *scope,
                                   int depth);

static std::optional<Affine> decompose(Value value, ArrayRef<Value> indices, Operation *scope,
                                       int depth) {
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return Affine{{}, *constant};
  Operation *op = value.getDefiningOp();
  if (!isa_and_nonnull<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) || depth == maxDepth)
    return std::nullopt;
  std::optional<Affine> lhs = parse(op->getOperand(0), indices, scope, depth + 1);
  std::optional<Affine> rhs = parse(op->getOperand(1), indices, scope, depth + 1);
  if (!lhs || !rhs)
    return std::nullopt;
  if (!isa<arith::MulIOp>(op))
    return *lhs + *rhs * (isa<arith::AddIOp>(op) ? 1 : -1);
  if (lhs->terms.empty())
    std::swap(lhs, rhs);
  return rhs->terms.empty() ? std::optional(*lhs * rhs->offset) : std::nullopt;
}

static std::optional<Affine> parse(Value value, ArrayRef<Value> indices, Operation *scope,
                                   int depth) {
  if (const Value *index = llvm::find(indices, value); index != indices.end())
    return Affine{{{index - indices.begin(), 1}}, 0};
  std::optional<Affine> form = decompose(value, indices, scope, depth);
  if (form && form->offset.isSmall() &&
      llvm::all_of(form->terms, [](const auto &term) { return term.second.isSmall(); }))
    return form;
  if (isInvariant(value, scope))
    return Affine{{}, Coefficient(value)};
  return std::nullopt;
}

std::optional<Affine> Affine::of(Value value, ArrayRef<Value> indices, Operation *scope) {
  return parse(value, indices, scope, 0);
}

std::optional<int64_t> Affine::factorOf(unsigned index) const {
  return uses(index) ? terms.at(index).constant() : 0;
}

Index Affine::build(Builder &b, ArrayRef<Value> point, Operation *scope) const {
  Index sum = b(0);
  for (const auto &[index, factor] : terms)
    sum = sum + b(point[index]) * factor.build(b, scope);
  return sum + offset.build(b, scope);
}

} // namespace hpk::compiler
