# SPDX-License-Identifier: BSD-3-Clause
"""devtools/test --device: the black-box scenarios and the benchmark on one real port."""
