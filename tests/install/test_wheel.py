"""The wheel and the C library's tarball, as files."""

import email
import platform
import re
import subprocess
import zipfile
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

SOURCES = Path(__file__).parents[2] / "bindings" / "python"


def test_one_small_wheel_serves_every_python(wheel):
    *_, tags = parse_wheel_filename(wheel.name)
    for tag in tags:
        assert str(tag) == f"py3-none-manylinux_2_28_{platform.machine()}"
    assert wheel.stat().st_size < 5_000_000


def test_it_holds_the_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {entry.filename for entry in archive.infolist() if not entry.is_dir()}
    modules = {str(path.relative_to(SOURCES)) for path in SOURCES.glob("opgraft/**/*.py")}
    others = {"opgraft/py.typed", "opgraft/opgraft.h", "opgraft/libopgraft.so"}
    assert {name for name in names if ".dist-info/" not in name} == modules | others
    assert any(name.endswith("/LICENSE") for name in names)


def test_it_asks_only_for_cffi_and_numpy(wheel):
    (info,) = (item for item in zipfile.Path(wheel).iterdir() if item.name.endswith(".dist-info"))
    metadata = email.message_from_bytes((info / "METADATA").read_bytes())
    requirements = map(Requirement, metadata.get_all("Requires-Dist"))
    assert {each.name for each in requirements if each.marker is None} == {"cffi", "numpy"}
    assert metadata.get_all("Provides-Extra") == ["cuda12", "cuda13"]
    assert metadata["Requires-Python"] == ">=3.10"


def check_links_only_an_old_glibc(library):
    headers = subprocess.check_output(["objdump", "--private-headers", library], text=True)
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) <= 28
    assert "PATH " not in headers
    needed = re.findall(r"NEEDED +(lib\w+)", headers)
    assert {"libc"} <= set(needed) <= {"libc", "libdl", "libm", "libpthread"}


def test_the_wheels_library(wheel, tmp_path):
    with zipfile.ZipFile(wheel) as archive:
        check_links_only_an_old_glibc(archive.extract("opgraft/libopgraft.so", tmp_path))


def test_a_program_builds_against_the_tarball(tarball, tmp_path):
    subprocess.run(["tar", "-xf", tarball, "-C", tmp_path, "--strip-components=1"], check=True)
    check_links_only_an_old_glibc(tmp_path / "lib" / "libopgraft.so.1")
    Path(tmp_path, "main.cpp").write_text("""#include <opgraft.hpp>
    int main() { return opgraft::Op::builtin("scale").signature().input_count != 2; }""")
    flags = ["-std=c++17", "-Iinclude", "-Llib", "-lopgraft", "-Wl,-rpath,$ORIGIN/lib"]
    subprocess.run(["c++", "main.cpp", *flags, "-o", "main"], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "main"], check=True)
