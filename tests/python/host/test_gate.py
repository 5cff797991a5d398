import pytest

SUITE = """
    import model

    def note(name):
        with open(os.environ["LOG"], "a") as log:
            log.write(name + " ")

    def test_changed(): note("changed"); kernelgate.measure(model.forward)
    def test_same(): note("same"); kernelgate.measure(gpu.launch)
"""
GATE = ("kernelgate", "run", "--no-explain")


def checkout(project, folder, us):
    project.suite(SUITE, f"{folder}/test_it.py")
    project.write(
        f"{folder}/model.py", f"import simulated\ndef forward(): simulated.launch(us={us})"
    )


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_baseline_catches_more_work(project, workers):
    log = project.folder / "log"
    gate = (*GATE, "--baseline=base.json")
    checkout(project, ".", 100)
    project.run(*gate, "--update-baseline", "--runs=3", "--", "pytest", LOG=str(log))
    log.unlink()
    project.run(*gate, "--", "pytest", workers, LOG=str(log))
    assert sorted(log.read_text().split()) == ["changed", "same"]

    checkout(project, ".", 105)
    output = project.run(*gate, "--runs=1", "--", "pytest", workers, LOG=str(log), exits=1)
    assert "test_changed/measure: gpu_time 105 us, was 100 us" in output
    assert output.count("test session starts") == 1
    assert log.read_text().count("same") == 2


def test_against_a_checkout_runs_each_sides_own_code(project):
    log = project.folder / "log"
    checkout(project, "old", 100)
    checkout(project, "new", 105)
    project.folder /= "new"
    output = project.run(*GATE, "--against=../old", "--", "pytest", LOG=str(log), exits=1)
    assert "gpu_time 105 us, was 100 us" in output
    assert log.read_text().count("same") == 2


def test_an_old_side_that_imports_the_new_code_is_refused(project):
    checkout(project, "old", 100)
    checkout(project, "new", 105)
    project.write(
        "old/conftest.py", f"import sys; sys.path.insert(0, '{project.folder}/new')\nimport model"
    )
    project.folder /= "new"
    output = project.run(*GATE, "--against=../old", "--", "pytest", LOG="/dev/null", exits=2)
    assert "imported 'model' from the new one" in output


def test_a_failed_test_or_an_empty_choice_never_passes(project):
    project.suite("def test_a(): kernelgate.measure(gpu.launch); assert False")
    project.run(*GATE, "--", "pytest", exits=1)
    project.run(*GATE, "--", "pytest", "-k", "nothing", exits=2)


def test_a_module_that_cannot_be_imported_never_passes(project):
    project.suite("def test_a(): kernelgate.measure(gpu.launch)")
    project.write("test_broken.py", "import no_such_module")
    project.run(*GATE, "--", "pytest", exits=2)
    project.run(*GATE, "--", "pytest", "--continue-on-collection-errors", exits=2)


def test_the_tests_after_a_fault_go_on_in_a_fresh_process(project):
    project.suite("def test_a(): gpu.launch(); gpu.fault()\ndef test_b(): gpu.launch()")
    project.run(*GATE, "--out=out.json", "--", "pytest", exits=2)
    assert project.rows()["test_it.py::test_b"]["kernel_count"] == 1
