# SPDX-License-Identifier: BSD-3-Clause
"""devtools/check-layers, on small trees that have one fault each."""

import json

import pytest

from harness import TOP, run

CHECK = TOP / "devtools/check-layers"
NET, COMMON, SIM = "drivers/net/pinion", "drivers/common/pinion", "app/sim"


def include(*headers):
    return "".join(f'#include "{header}"\n' for header in headers)


def function(name, callee):
    return f"void {callee}(void);\nvoid {name}(void) {{ {callee}(); }}\n"


def make_tree(top, files):
    """Writes the files, and compiles the .c files among them as meson would record it."""
    commands = []
    (top / "build").mkdir()
    files = {f"{COMMON}/device/log.c": "", **files}
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    for name in (name for name in files if name.endswith(".c")):
        output = name.replace("/", "_") + ".o"
        run(["cc", "-c", "-fno-builtin", *(f"-I{top / root}" for root in (NET, COMMON, SIM)),
             top / name, "-o", top / "build" / output])
        commands.append({"directory": str(top / "build"), "file": f"../{name}", "output": output})
    (top / "build/compile_commands.json").write_text(json.dumps(commands))


def test_sound_tree_passes(tmp_path):
    make_tree(tmp_path, {
        f"{NET}/rte_pmd_pinion.h": "",
        f"{NET}/ethdev/api.c": include("rte_pmd_pinion.h", "mlx5/cq.h") + function("api", "post"),
        # A folder that the table does not name is in its parent's layer, in both directions.
        f"{NET}/mlx5/cq.h": include("mlx5/tx/wqe.h"),
        f"{NET}/mlx5/tx/wqe.h": include("mlx5/shuffle.h", "mr/mr.h"),
        f"{NET}/mlx5/tx/wqe.c": include("wqe.h") + function("post", "elsewhere"),
        f"{NET}/mlx5/shuffle.h": "#include <stdint.h>\n",
        f"{COMMON}/mr/mr.h": include("mr/backend/reg.h"),
        f"{COMMON}/mr/backend/reg.h": "\n" * 620,
        f"{SIM}/card/cx5/cq.h": include("card/queue.h"),
        f"{SIM}/card/queue.h": "",
        # The call to close() is meant for libc, so it does not lead back to the wrapper.
        f"{SIM}/uverbs/interpose.c": function("close", "unplug"),
        f"{SIM}/net/wire.c": function("unplug", "close"),
        **{f"{NET}/base/{number}.h": "" for number in range(22)},
    })
    assert run([CHECK, tmp_path]) == ""


FAULTS = {
    "up": ({f"{NET}/queue/a.h": include("port/b.h"), f"{NET}/port/b.h": ""},
           f"{NET}/queue/a.h:1 includes {NET}/port/b.h: that points up"),
    "up_from_common": ({f"{COMMON}/mr/a.h": include("base/b.h"), f"{NET}/base/b.h": ""},
                       "points up"),
    "up_to_the_parent": ({f"{COMMON}/mr/backend/a.h": include("../b.h"), f"{COMMON}/mr/b.h": ""},
                         "points up"),
    "up_to_a_subfolder": ({f"{SIM}/card/a.h": include("cx5/b.h"), f"{SIM}/card/cx5/b.h": ""},
                          "points up"),
    "up_from_a_root": ({f"{SIM}/a.h": include("net/b.h"), f"{SIM}/net/b.h": ""}, "points up"),
    "sideways": ({f"{NET}/mlx5/rx/a.h": include("verbs/b.h"), f"{NET}/verbs/b.h": ""},
                 f"points sideways, from {NET}/mlx5 to {NET}/verbs"),
    "driver_includes_card": ({f"{NET}/ethdev/a.h": include("net/b.h"), f"{SIM}/net/b.h": ""},
                             "the driver may share nothing with the software card"),
    "card_includes_driver": ({f"{SIM}/card/a.h": "#include <device/b.h>\n",
                              f"{COMMON}/device/b.h": ""},
                             "the software card may share nothing with the driver"),
    "circle_of_includes": ({f"{NET}/port/a.c": include("port/b.h"), f"{NET}/port/a.h": "",
                            f"{NET}/port/b.c": include("port/a.h"), f"{NET}/port/b.h": ""},
                           f"a circle among 2 units: {NET}/port/a.c:1 includes {NET}/port/b.h; "),
    "circle_of_calls": ({f"{SIM}/card/{a}.c": function(a, b) for a, b in ("ab", "bc", "ca")},
                        f"a circle among 3 units: {SIM}/card/a.c calls b() in {SIM}/card/b.c; "),
    "full_folder": ({f"{SIM}/net/{number}.h": "" for number in range(23)}, f"{SIM}/net: 23 files"),
    "long_file": ({f"{NET}/flow/a.h": "\n" * 621}, f"{NET}/flow/a.h: 621 lines"),
    "no_layer": ({"drivers/bus/a.h": ""}, "drivers/bus/a.h: in no layer"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_fault_gets_one_line(tmp_path, fault):
    files, message = FAULTS[fault]
    make_tree(tmp_path, files)
    output = run([CHECK, tmp_path], status=1)
    assert message in output and output.count("\n") == 1


@pytest.mark.parametrize("missing", ["*.o", "compile_commands.json"])
def test_unfinished_build_does_not_pass(tmp_path, missing):
    make_tree(tmp_path, {})
    next((tmp_path / "build").glob(missing)).unlink()
    assert "Run devtools/build" in run([CHECK, tmp_path], status=2)
