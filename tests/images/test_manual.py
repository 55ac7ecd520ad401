import re

from ..runs.conftest import project  # noqa: F401
from ..support import ROOT


def test_the_examples_of_the_page_on_images_run(project, gpu):  # noqa: F811
    page = (ROOT / "docs/images.md").read_text()
    for name, source in re.findall(r"(?s)```glsl\n// (\S+)\n(.*?)```", page):
        (project.path / name).write_text(source)
    examples = re.findall(r"(?s)```python\n(.*?)```", page)
    (project.path / "test_page.py").write_text("\n\n".join(examples))
    validation = ["--gpu-validate"] * gpu._executor.connection.settings.validate
    project.run(f"--gpu={gpu.info.id}", *validation).assert_outcomes(passed=len(examples))
