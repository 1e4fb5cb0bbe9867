// The primitive operations. primitives.cpp says what each one means.
#pragma once

#include <cstdint>

namespace og {

/// Operands arrive converted: those of one operation have one type, except where noted.
enum class Prim : std::uint8_t {
  // On ints or reals.
  kAdd,
  kSub,
  kMul,
  kNeg,
  kFloorDiv,  // Of the exact quotient, even for reals.
  kMod,       // What kFloorDiv leaves, with the sign of the divisor.
  kMin,
  kMax,
  kAbs,
  kSign,
  // On reals.
  kDiv,
  kPow,
  kPowInt,  // The exponent is an int. An int base with a literal exponent lowers to products.
  kFloor,
  kCeil,
  kRound,
  kTrunc,
  kSqrt,
  kRsqrt,
  kExp,
  kExp2,
  kExpm1,
  kLog,
  kLog2,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kAtan2,
  kSinh,
  kCosh,
  kTanh,
  kSigmoid,
  kSoftplus,
  kErf,
  kStopGradient,
  // On ints. A shift by a count outside 0..63 shifts every bit out.
  kBitAnd,
  kBitOr,
  kBitXor,
  kShiftLeft,
  kShiftRight,
  // From ints or reals to a bool.
  kLess,
  kLessEqual,
  kEqual,
  kNotEqual,
  // On bools. kAnd, kOr and kSelect evaluate only the side taken.
  kNot,
  kAnd,
  kOr,
  kSelect,  // (condition, if true, if false), with sides of any one type.
  // Conversions.
  kToInt,   // From a bool or a real.
  kToReal,  // From an int.
  // The kLess by which the slope of a `min` or a `max` picks its side. The function is continuous
  // there, so near a tie either side is right, and what feeds this need not be exact.
  kLessAtKink,

  // An operation's number decides the order of operands, and so the last bits of results. New ones
  // therefore go here.
  kErfc,
  kLgamma,
  kPolygamma,  // (order, x): a derivative of kLgamma, from the first at order 0.
  kLog10,
  kCbrt,
  kHypot,
  kAsinh,
  kAcosh,
  kAtanh,
  kPhilox,  // (key, counter), on ints: 64 random bits.
};

}  // namespace og
