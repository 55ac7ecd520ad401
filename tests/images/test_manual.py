from ..manual.pages import save_examples
from ..runs.conftest import project  # noqa: F401


def test_the_examples_of_the_page_on_images_run(project, gpu):  # noqa: F811
    tests = save_examples("docs/images.md", project.path)
    assert tests
    validation = ["--gpu-validate"] * gpu._executor.connection.settings.validate
    project.run(f"--gpu={gpu.info.id}", *validation).assert_outcomes(passed=tests)
