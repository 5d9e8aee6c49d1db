/* SPDX-License-Identifier: BSD-3-Clause */

/* Byte shuffles for the AVX2 bursts. */
#ifndef PINION_MLX5_SHUFFLE_H
#define PINION_MLX5_SHUFFLE_H

#include <immintrin.h>

/* Does the same to both halves of a vector. */
#define PINION_SHUFFLE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)
#define PINION_SWAP_64 7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8
/* Gives a zero byte. */
#define Z (-1)

#endif /* PINION_MLX5_SHUFFLE_H */
