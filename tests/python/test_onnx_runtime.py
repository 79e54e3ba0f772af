"""How the module finds the library of an installed onnxruntime package."""

import sys
import types

from taskscape import _core, _onnx_runtime


def test_package_is_located_without_being_imported(tmp_path, monkeypatch):
    (tmp_path / "onnxruntime").mkdir()
    (tmp_path / "onnxruntime/__init__.py").write_text("raise AssertionError('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "onnxruntime", raising=False)
    directories = []
    monkeypatch.setattr(_core, "set_onnx_runtime_directory", directories.append)
    _onnx_runtime.register_package()
    assert directories == [bytes(tmp_path / "onnxruntime/capi")]

    for stand_in in (None, types.ModuleType("onnxruntime")):
        monkeypatch.setitem(sys.modules, "onnxruntime", stand_in)
        _onnx_runtime.register_package()
    assert len(directories) == 1
