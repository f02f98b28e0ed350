"""Unlike `lint-imports`, this also counts the imports under `TYPE_CHECKING`."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("labelsieve", cache_dir=None)
    # The top package is left out: it holds the version, and loads its public names on first use.
    modules = graph.modules - {"labelsieve"}
    imports = {name: graph.find_modules_directly_imported_by(name) & modules for name in modules}
    # A circle raises CycleError, which lists its modules.
    assert set(TopologicalSorter(imports).static_order()) == modules
