def test_the_peak_holds_what_the_first_call_keeps_and_names_its_line(project):
    project.suite("""
        kept = []
        def body():
            if not kept:
                kept.append(gpu.Buffer(8))
            scratch = gpu.Buffer(1)
            gpu.launch()
        def test_a():
            result = kernelgate.measure(body, limits="peak_bytes < 2MiB")
    """)
    output = project.run("pytest", exits=1)
    assert "peak_bytes 9 MiB" in output
    assert "1 x 8 MiB, from " in output


def test_garbage_in_cycles_is_no_leak_but_a_list_that_grows_is(project):
    project.suite("""
        def cycle():
            holder = [gpu.Buffer(4)]
            holder.append(holder)
            gpu.launch()
        def test_body(): assert kernelgate.measure(cycle)["leaked_bytes"] == 0
        def test_whole(): cycle()
        def test_trace():
            with kernelgate.trace(limits="leaked_bytes == 0"): cycle()
        outputs = []
        def test_grows(): kernelgate.measure(lambda: (outputs.append(gpu.Buffer(1)), cycle()))
    """)
    output = project.run("pytest", "--gpu-out=out.json", exits=1)
    assert "1 failed, 3 passed" in output
    assert project.rows()["test_it.py::test_whole"]["leaked_bytes"] == 0
    assert project.rows()["test_it.py::test_grows/measure"]["leaked_bytes"] == 1 << 20


def test_cupti_is_given_up_even_after_a_first_call_that_raised(project):
    project.suite("""
        def test_a():
            with pytest.raises(ZeroDivisionError):
                kernelgate.measure(lambda: 1 / 0)
            assert not gpu.holds_cupti()
    """)
    project.run("pytest")
