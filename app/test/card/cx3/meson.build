# SPDX-License-Identifier: BSD-3-Clause

executable('cx3-scenarios',
        files('../frames.c', '../rig.c', 'cx3.c', 'descriptors.c', 'posting.c', 'steering.c',
                'unkind.c'),
        dependencies: card_dependencies)
