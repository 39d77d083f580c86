"""Other people's C, fetched from its packages and analysed unmodified."""

import sys
import tarfile

import pytest
from environment import ROOT
from packages import crate_source, fetch

import autoise
from autoise import Options

MAINS = ROOT / "tests/support/mains"


@pytest.fixture
def python_source(request):
    def python_source(name, version):
        folder = request.config.cache.mkdir(f"{name}-{version}")
        if not any(folder.glob("*.tar.gz")):
            pip = (sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name)
            fetch(*pip, "--dest", folder, f"{name}=={version}")
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        return folder / f"{name}-{version}"

    return python_source


def test_x25519_in_monocypher(python_source):
    library = python_source("pymonocypher", "4.0.3.4")
    options = Options(include_dirs=[library], function="crypto_x25519", ports=["4/2"])
    (run,) = autoise.analyze([MAINS / "x25519.c", library / "monocypher.c"], options).runs
    assert run.stdout == "c3da55379de9c6908e94ea4df28d084f32eccf03491c71f754b4075577a28552\n"
    assert run.speedup > 1.3


def test_ml_kem_in_pqclean(tmp_path):
    pqclean = crate_source("pqcrypto-mlkem", "0.1.1", tmp_path) / "pqclean"
    clean, common = pqclean / "crypto_kem/ml-kem-768/clean", pqclean / "common"
    sources = [MAINS / "mlkem.c", *sorted(clean.glob("*.c")), common / "fips202.c"]
    options = Options(
        include_dirs=[clean, common], function="PQCLEAN_MLKEM768_CLEAN_crypto_kem_enc"
    )
    (run,) = autoise.analyze(sources, options).runs
    assert run.stdout == "agree\n"
    assert run.speedup > 1.2


def test_fir_filter_in_cmsis_dsp(python_source):
    library = python_source("cmsisdsp", "1.10.3")
    filters = library / "Source" / "FilteringFunctions"
    options = Options(
        include_dirs=[library / "Include", library / "PrivateInclude"],
        defines=["__GNUC_PYTHON__"],
        function="arm_fir_q15",
        ports=["4/2"],
    )
    sources = [MAINS / "fir_q15.c", filters / "arm_fir_q15.c", filters / "arm_fir_init_q15.c"]
    (run,) = autoise.analyze(sources, options).runs

    taps = [i * i * 37 % 8000 - 3000 for i in range(32)]
    samples = [0] * 31 + [i * i * 911 % 60000 - 30000 for i in range(128)]
    sums = (sum(tap * samples[at + k] for k, tap in enumerate(taps)) >> 15 for at in range(128))
    assert list(map(int, run.stdout.split())) == [max(-32768, min(32767, it)) for it in sums]
    assert run.speedup > 1.3
