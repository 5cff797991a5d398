import json
import sysconfig
import venv
from pathlib import Path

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


def environment(project, folder, us):
    """One that has the model installed, and sees our packages too."""
    venv.create(project.folder / folder, symlinks=True)
    packages = next((project.folder / folder).glob("lib/*/site-packages"))
    checkout(project, packages, us)
    (packages / "test_it.py").unlink()
    (packages / "ours.pth").write_text(sysconfig.get_path("purelib"))


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_baseline_catches_more_work(project, workers):
    log = project.folder / "log"
    gate = (*GATE, "--baseline=base.json")
    checkout(project, ".", 100)
    project.run(*gate, "--update-baseline", "--runs=3", "--", "pytest", LOG=str(log))
    log.unlink()
    project.run(*gate, "--", "pytest", workers, LOG=str(log))
    assert sorted(log.read_text().split()) == 3 * ["changed"] + 3 * ["same"]

    checkout(project, ".", 105)
    output = project.run(*gate, "--", "pytest", workers, LOG=str(log), exits=1)
    assert "test_changed/measure: gpu_time 105 us, was 100 us" in output
    assert output.count("test session starts") == 1


def test_against_a_checkout_runs_each_sides_own_code(project):
    log = project.folder / "log"
    checkout(project, "old", 100)
    checkout(project, "new", 105)
    project.folder /= "new"
    output = project.run(*GATE, "--against=../old", "--", "pytest", LOG=str(log), exits=1)
    assert "gpu_time 105 us, was 100 us" in output
    assert log.read_text().count("same") == 6


def test_an_old_side_that_imports_the_new_code_is_refused(project):
    checkout(project, "old", 100)
    checkout(project, "new", 105)
    project.write(
        "old/conftest.py", f"import sys; sys.path.insert(0, '{project.folder}/new')\nimport model"
    )
    project.folder /= "new"
    output = project.run(*GATE, "--against=../old", "--", "pytest", LOG="/dev/null", exits=2)
    assert "imported 'model' from the new checkout" in output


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


def test_against_a_checkout_from_a_subfolder_of_each(project):
    for side, us in (("old", 100), ("new", 105)):
        checkout(project, f"{side}/src", us)
        (project.folder / side / ".git").mkdir()
        (project.folder / side / "tests").mkdir()
        (project.folder / side / "src/test_it.py").rename(
            project.folder / side / "tests/test_it.py"
        )
    # As an editable install of the new code does.
    path = f"{Path(__file__).parent}:{project.folder}/new/src"
    project.folder /= "new/tests"
    command = (*GATE, "--against=../../old/tests", "--", "pytest")
    assert "was 100 us" in project.run(*command, LOG="/dev/null", PYTHONPATH=path, exits=1)


def test_an_old_side_that_uses_an_install_of_the_new_code_is_refused(project):
    checkout(project, "site-packages", 105)
    for side in ("old", "new"):
        project.suite(SUITE, f"{side}/test_it.py")
    about = "site-packages/model-1.dist-info"
    project.write(f"{about}/METADATA", "Name: model\nVersion: 1")
    project.write(f"{about}/RECORD", "model.py,,")
    project.write(
        f"{about}/direct_url.json", json.dumps({"url": (project.folder / "new").as_uri()})
    )
    path = f"{Path(__file__).parent}:{project.folder}/site-packages"
    project.folder /= "new"
    command = (*GATE, "--against=../old", "--", "pytest")
    assert "pip installed" in project.run(*command, LOG="/dev/null", PYTHONPATH=path, exits=2)


def test_a_package_that_is_installed_from_another_commits_build_is_refused(project):
    builds = project.folder / "cache/kernelgate/builds"
    checkout(project, "cache/kernelgate/builds/other/tree", 100)
    project.suite(SUITE, "new/test_it.py")
    path = f"{Path(__file__).parent}:{builds}/other/tree"
    project.folder /= "new"
    git = "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm One"
    project.run("sh", "-ec", git)
    command = (*GATE, "--against-ref=HEAD", "--", "pytest")
    variables = {"LOG": "/dev/null", "PYTHONPATH": path, "XDG_CACHE_HOME": str(builds.parents[1])}
    assert "another commit's build" in project.run(*command, **variables, exits=2)


def test_an_old_side_that_uses_the_new_code_installed_by_name_is_refused(project):
    for side, us in (("old", 100), ("new", 105)):
        checkout(project, f"{side}/python", us)
        (project.folder / side / "python/test_it.py").rename(project.folder / side / "test_it.py")
    environment(project, "venv", 105)
    project.folder /= "new"
    command = (*GATE, "--against=../old", "--", "../venv/bin/python", "-m", "pytest")
    assert "a copy of the new" in project.run(*command, LOG="/dev/null", exits=2)


@pytest.mark.parametrize("mishap", ["open('data')", "os.path.exists('data') or pytest.skip()"])
def test_a_test_that_ends_early_only_on_the_old_side_is_unsure(project, mishap):
    for side in ("old", "new"):
        suite = (
            f"def test_a(): {mishap}; kernelgate.measure(gpu.launch)\ndef test_b(): gpu.launch()"
        )
        project.suite(suite, f"{side}/test_it.py")
    project.write("new/data", "")
    project.folder /= "new"
    gate = (*GATE, "--against=../old", "--strict")
    assert "test_a/measure was not compared" in project.run(*gate, "--", "pytest", exits=1)
    project.run(*gate, "--accept=*test_a*", "--", "pytest")


def test_against_an_environment_unless_the_current_folder_hides_it(project):
    environment(project, "old", 100)
    environment(project, "new", 105)
    project.suite(SUITE, "work/test_it.py")
    project.folder /= "work"
    command = (*GATE, "--against=../old", "--", "../new/bin/python", "-m", "pytest")
    assert "was 100 us" in project.run(*command, LOG="/dev/null", exits=1)
    checkout(project, ".", 105)
    assert "in the place of its own" in project.run(*command, LOG="/dev/null", exits=2)


def test_a_copied_environment_whose_scripts_start_the_new_one_is_refused(project):
    for side, us in (("old", 100), ("new", 105)):
        environment(project, side, us)
        script = (
            f"#!{project.folder}/new/bin/python\nimport pytest\nraise SystemExit(pytest.main())"
        )
        project.write(f"{side}/bin/pytest", script)
        (project.folder / side / "bin/pytest").chmod(0o755)
    project.suite(SUITE, "work/test_it.py")
    project.folder /= "work"
    command = (*GATE, "--against=../old", "--", "../new/bin/pytest")
    assert "ran in the environment" in project.run(*command, LOG="/dev/null", exits=2)


@pytest.mark.parametrize("us", [105, 200])
def test_a_row_that_is_slow_only_after_another_test_fails(project, us):
    project.suite("""
        state = {"us": 100}
        def test_a(): state["us"] = int(os.environ["US"])
        def test_b():
            gpu.launch(us=50_000)
            kernelgate.measure(lambda: gpu.launch(**state))
    """)
    gate = (*GATE, "--baseline=base.json")
    project.run(*gate, "--update-baseline", "--runs=3", "--", "pytest", US="100")
    output = project.run(*gate, "--", "pytest", US=str(us), exits=1)
    assert f"test_it.py::test_b/measure: gpu_time {us} us, was 100 us" in output
    assert "reruns alone did not confirm it" in output


@pytest.mark.parametrize(
    ("work", "says"), [("launch", "gpu_time 2 ms, was 1 ms"), ("stall", "host_time 2.0")]
)
def test_shared_set_up_does_not_drown_a_test_that_got_slower(project, work, says):
    for side, us in (("old", 1000), ("new", 2000)):
        suite = f"""
            import functools
            @functools.cache
            def weights(): gpu.{work}(us=200_000)
            def test_a(): weights(); gpu.launch()
            {"def test_added(): gpu.launch()" if side == "new" else ""}
            def test_b(): weights(); gpu.{work}(us={us}); gpu.launch(us=1)
        """
        project.suite(suite, f"{side}/test_it.py")
    project.folder /= "new"
    output = project.run(*GATE, "--against=../old", "--", "pytest", exits=1)
    assert f"test_it.py::test_b: {says}" in output


def test_a_test_that_inherits_shared_set_up_is_told_so(project):
    head = "import functools\nweights = functools.cache(lambda: gpu.launch(us=500))\n"
    for side, names in (("old", "abc"), ("new", "bc")):
        tests = "".join(f"def test_{name}(): weights(); gpu.launch(us=100)\n" for name in names)
        project.suite(head + tests, f"{side}/test_it.py")
    project.folder /= "new"
    output = project.run(*GATE, "--against=../old", "--accept=*test_a", "--", "pytest", exits=1)
    assert "test_it.py::test_b: kernel_count 2, was 1" in output
    assert "may now pay for shared set-up" in output


@pytest.mark.parametrize("work", ["gpu.launch(us=5000)", "pass"])
def test_a_wait_that_comes_only_after_another_test_fails(project, work):
    for side, waits in (("old", False), ("new", True)):
        suite = f"""
            state = {{"waits": False}}
            def test_a(): state["waits"] = {waits}; gpu.launch()
            def test_b():
                {work}
                if state["waits"]: gpu.wait()
        """
        project.suite(suite, f"{side}/test_it.py")
    project.folder /= "new"
    output = project.run(*GATE, "--against=../old", "--", "pytest", exits=1)
    assert "test_it.py::test_b: sync_count 1, was 0" in output


@pytest.mark.parametrize(("mishap", "exits"), [("os.abort()", 2), ("assert False", 1)])
def test_an_update_keeps_the_measurements_that_a_test_did_not_reach(project, mishap, exits):
    project.suite("""
        def test_a(): kernelgate.measure(gpu.launch)
        def test_b(): exec(os.environ["DO"]); kernelgate.measure(gpu.launch)
    """)
    update = (*GATE, "--baseline=base.json", "--update-baseline", "--runs=3", "--accept=*")
    project.run(*update, "--", "pytest", DO="")
    project.run(*update, "--", "pytest", DO=mishap, exits=exits)
    assert "test_it.py::test_b/measure" in project.rows("base.json")


@pytest.mark.parametrize(
    ("later", "exits", "says"),
    [
        ("gpu.fault()", 2, "test_a"),
        ("gpu.drop_record()", 2, "test_a"),
        ("assert False", 1, "This run of the new program failed"),
        ("gpu.read_back()", 1, "test_a: d2h_count 1"),
    ],
)
def test_what_goes_wrong_only_in_a_later_run_counts(project, later, exits, says):
    project.suite("""
        def test_a():
            gpu.launch()
            if os.path.exists("ran"): exec(os.environ["LATER"])
            open("ran", "w").close()
    """)
    gate = (*GATE, "--baseline=base.json", "--limit=d2h_count == 0")
    project.run(*gate, "--update-baseline", "--runs=3", "--", "pytest", LATER="")
    (project.folder / "ran").unlink()
    assert says in project.run(*gate, "--", "pytest", LATER=later, exits=exits)


def test_runs_of_pytest_collect_together_and_test_in_turns(project):
    project.suite("""
        def note(step):
            with open("log", "a") as log: log.write(step + " ")
        note("import")
        def test_a(): note("begin"); gpu.launch(); time.sleep(0.1); note("end")
    """)
    project.run(*GATE, "--runs=2", "--", "pytest")
    assert (project.folder / "log").read_text() == "import import begin end begin end "


def test_a_noisy_measurement_leaves_its_test_enough_reruns(project):
    project.suite("""
        def test_a():
            with open("runs", "a") as runs:
                run = runs.tell()
                runs.write(".")
            gpu.launch(us=int(os.environ["SET_UP"]))
            kernelgate.measure(lambda: gpu.launch(us=100 + int(os.environ["STEP"]) * (run % 3)))
    """)
    gate = (*GATE, "--baseline=base.json")
    project.run(*gate, "--update-baseline", "--runs=3", "--", "pytest", SET_UP="1000", STEP="0")
    output = project.run(*gate, "--", "pytest", SET_UP="3000", STEP="5", exits=1)
    assert "test_it.py::test_a: gpu_time 3.1" in output
