// Has the linker send the calls that other files make to a function to a replacement.
#pragma once

// Declares Real<name>, and begins the definition of its replacement. A member function takes its
// object as the first parameter.
#define WRAPS(symbol, Type, name, ...)                \
  Type Real##name(__VA_ARGS__) asm("__real_" symbol); \
  Type Wrap##name(__VA_ARGS__) asm("__wrap_" symbol); \
  Type Wrap##name(__VA_ARGS__)
