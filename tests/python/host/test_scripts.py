"""What needs a process of its own."""

import signal

HEAD = "import kernelgate, simulated as gpu\n"


def test_imports_without_cuda_or_a_framework(project):
    code = (
        "import kernelgate, sys; maps = open('/proc/self/maps').read();"
        "print('libcuda' in maps, 'libcupti' in maps, 'torch' in sys.modules)"
    )
    assert project.run("python", "-c", code) == "False False False"


def test_takes_nvtx_from_a_parents_copy_but_not_from_another_tool(project):
    code = (
        "import ctypes, kernelgate; getenv = ctypes.CDLL(None).getenv;"
        "getenv.restype = ctypes.c_char_p; print(getenv(b'NVTX_INJECTION64_PATH').decode())"
    )

    def tool(named):
        return project.run("python", "-c", code, NVTX_INJECTION64_PATH=named)

    assert "site-packages/kernelgate/lib/" in tool("/usr/lib/libkernelgate.so.0.3.0")
    assert tool("/usr/lib/libother.so") == "/usr/lib/libother.so"


def test_the_command_is_installed(project):
    assert "kernelgate" in project.run("kernelgate", "--version")


def test_without_a_gpu_nothing_passes(project):
    project.write("it.py", "import kernelgate\nassert kernelgate.measure(print, limits=[])")
    output = project.run("python", "it.py", exits=1)
    assert "kernelgate measured nothing. There is no GPU" in output


def test_a_required_gpu_fails_a_trace(project):
    project.write("it.py", "import kernelgate\nwith kernelgate.trace(): pass")
    assert "There is no GPU" in project.run("python", "it.py", exits=1, KERNELGATE_REQUIRED="1")


def test_the_environment_gives_limits_and_a_file(project):
    project.write("it.py", HEAD + "print(kernelgate.measure(gpu.launch, name='one').verdict)")
    variables = {"KERNELGATE_OUT": "out.json", "KERNELGATE_LIMIT": "gpu_time < 5us"}
    assert project.run("python", "it.py", **variables) == "fail"
    assert list(project.rows()) == ["one"]


def test_a_file_that_cannot_be_written_is_an_error(project):
    project.write("it.py", HEAD + "kernelgate.measure(gpu.launch)")
    with project.start("python", "it.py", KERNELGATE_OUT="/dev/null/out.json") as process:
        assert "/dev/null" in process.communicate()[0]
    assert process.returncode != 0


def test_lost_records_raise_from_a_trace(project):
    project.write("it.py", HEAD + "with kernelgate.trace(): gpu.launch(); gpu.drop_record()")
    assert "CheckFailed" in project.run("python", "it.py", exits=1)


def test_ctrl_c_ends_a_measurement_of_a_builtin(project):
    project.write(
        "it.py",
        HEAD
        + "kernelgate.measure(gpu.wait, samples=10**6, verify=lambda: print('on', flush=True))",
    )
    with project.start("python", "it.py") as process:
        assert process.stdout.readline() == "on\n"
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate()[0]


def test_the_command_gates_a_scripts_rows(project):
    script = HEAD + "import os\nkernelgate.measure(lambda: gpu.launch(us=int(os.environ['US'])))"
    project.write("it.py", script)
    gate = ("kernelgate", "run", "--baseline", "base.json", "--no-explain")
    project.run(*gate, "--update-baseline", "--runs=3", "--", "python", "it.py", US="100")
    project.run(*gate, "--", "python", "it.py", US="100")
    assert "gpu_time 105 us" in project.run(*gate, "--", "python", "it.py", US="105", exits=1)


def test_a_failure_that_the_script_never_looks_at_fails_it(project):
    script = "log = open('log', 'w'); print(kernelgate.measure(gpu.launch)['gpu_time'], file=log)"
    project.write("it.py", HEAD + script)
    output = project.run("python", "it.py", exits=1, KERNELGATE_LIMIT="gpu_time < 5us")
    assert "limit < 5 us" in output
    assert float((project.folder / "log").read_text()) > 0
    project.write("it.py", "import kernelgate\nkernelgate.measure(print)")
    assert "There is no GPU" in project.run("python", "it.py", exits=2, KERNELGATE_REQUIRED="1")


def test_a_failure_in_a_worker_process_raises(project):
    project.write(
        "it.py",
        HEAD + "import multiprocessing\n"
        "def work(): kernelgate.measure(gpu.launch, limits='gpu_time < 1us')\n"
        "multiprocessing.get_context('fork').Pool(1).apply(work)",
    )
    assert "CheckFailed" in project.run("python", "it.py", exits=1)


def test_a_rule_that_matches_no_row_is_pointed_out(project):
    project.write("it.py", HEAD + "kernelgate.measure(gpu.launch)")
    project.write("limits.yaml", "rules: [{match: 'typo*', limits: [sync_count == 0]}]")
    output = project.run("kernelgate", "run", "--limits=limits.yaml", "--", "python", "it.py")
    assert "'typo*' matches nothing" in output


def test_storing_a_failed_row_is_not_asking_for_its_verdict(project):
    row = "kernelgate.measure(gpu.launch, limits='gpu_time < 1us')"
    project.write("it.py", f"{HEAD}{row}.to_dict()")
    assert "never asked" in project.run("python", "it.py", exits=1)


def test_a_trace_that_fails_on_another_thread_fails_the_script(project):
    script = """
        import kernelgate, threading, simulated as gpu
        def work():
            with kernelgate.trace(limits="kernel_count == 0"): gpu.launch()
        threading.Thread(target=work).start()
    """
    project.write("it.py", script)
    assert "never asked" in project.run("python", "it.py", exits=1)
