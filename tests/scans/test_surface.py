import numpy as np
import pytest
from plyfile import PlyData, PlyElement

from sam3d.errors import Sam3dError
from sam3d.scans.surface import read_surface
from tests.scans.writers import save

POINTS = (
    np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0.5], [0, 1, 0], [0, 0, 0], [9, 9, 9]]) + 1000000.001
)
FORMS = [{"text": True}, {"byte_order": "<"}, {"byte_order": ">"}]


def write_ply(path, polygons, **form):
    fields = [*((axis, "f8") for axis in "xyz"), *((c, "u1") for c in ("red", "green", "blue"))]
    vertices = np.array([(*point, i, 2, 255) for i, point in enumerate(POINTS)], fields)
    faces = np.array([(np.int32(p), 7) for p in polygons], [("vertex_indices", "O"), ("id", "i2")])
    elements = [PlyElement.describe(vertices, "vertex"), PlyElement.describe(faces, "face")]
    PlyData(elements, comments=["made for a test"], **form).write(path)
    return path


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("polygons", "triangles"),
    [
        ([], []),
        ([[2, 1, 0], [4, 3, 2]], [[2, 1, 0], [4, 3, 2]]),
        ([[0, 1, 2, 3]], [[0, 1, 2], [0, 2, 3]]),
        ([[0, 1, 2, 3], [4, 3, 2]], [[0, 1, 2], [0, 2, 3], [4, 3, 2]]),
        ([[4, 3, 2], [0, 1, 2, 3]], [[4, 3, 2], [0, 1, 2], [0, 2, 3]]),
    ],
)
def test_a_ply_keeps_every_vertex_in_order_and_in_doubles(tmp_path, form, polygons, triangles):
    surface = read_surface(write_ply(tmp_path / "Büro 室.PLY", polygons, **form))
    np.testing.assert_array_equal(surface.points, POINTS)
    assert (surface.faces.tolist(), surface.faces.shape[1]) == (triangles, 3)
    assert surface.colors[5].tolist() == [5, 2, 255]


def test_the_real_mesh_equals_another_readers(data):
    path = data / "office_mesh/office.ply"
    surface, other = (
        read_surface(path),
        PlyData.read(path, known_list_len={"face": {"vertex_indices": 3}}),
    )
    np.testing.assert_array_equal(surface.points[:, 2], other["vertex"]["z"])
    np.testing.assert_array_equal(surface.faces, other["face"]["vertex_indices"])


@pytest.mark.parametrize("form", FORMS)
def test_a_ply_cut_anywhere_gets_our_error_and_prints_nothing(tmp_path, form, capfd):
    path = write_ply(tmp_path / "mesh.ply", [[0, 1, 2], [0, 2, 3]], **form)
    content = path.read_bytes()
    for length in range(0, len(content) - 2, 3):
        with pytest.raises(Sam3dError, match=r"mesh\.ply"):
            read_surface(save(path, content[:length]))
    assert capfd.readouterr() == ("", "")


def test_faces_on_absent_vertices_and_absurd_counts_are_refused(tmp_path):
    path = write_ply(tmp_path / "mesh.ply", [[0, 1, 6]])
    with pytest.raises(Sam3dError, match="vertices that it lacks"):
        read_surface(path)
    with pytest.raises(Sam3dError, match="over the limit"):
        read_surface(save(path, path.read_bytes().replace(b"vertex 6", b"vertex 99999999999")))


def test_an_obj_keeps_its_vertex_order(tmp_path):
    text = "v 5 5 5\r\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvn 0 0 1\nf -1//1 4//1 3//1 2//1\n"
    surface = read_surface(save(tmp_path / "quad.obj", text))
    assert (surface.points[0].tolist(), surface.colors) == ([5, 5, 5], None)
    assert surface.faces.tolist() == [[4, 3, 2], [4, 2, 1]]


def test_other_formats_are_read_and_fail_silently(tmp_path, capfd):
    mesh = read_surface(save(tmp_path / "a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"))
    assert (mesh.points[1].tolist(), len(mesh.faces)) == ([1, 0, 0], 1)
    cloud = read_surface(save(tmp_path / "a.xyzrgb", "1 2 3 1 0 0.2\n"))
    assert (cloud.points.tolist(), cloud.colors.tolist()) == ([[1, 2, 3]], [[255, 0, 51]])
    for name in ("bad.pcd", "bad.stl", "bad.glb", "bad.docx"):
        with pytest.raises(Sam3dError, match=name):
            read_surface(save(tmp_path / name, "nonsense"))
    with pytest.raises(Sam3dError, match=r"cut\.off"):
        read_surface(save(tmp_path / "cut.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n"))
    header = "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH 3\nHEIGHT 1\nPOINTS 3\n"
    with pytest.raises(Sam3dError, match=r"cut\.pcd"):
        read_surface(save(tmp_path / "cut.pcd", header + "DATA ascii\n1 2 3\n"))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("extras", [("", ""), (" 255 0 0 255",) * 2, (" 6 0 0 1 0 1 1", " 0")])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n"])
def test_text_face_rows_longer_than_declared_give_the_right_faces(tmp_path, extras, newline):
    text = (
        "ply\nformat ascii 1.0\ncomment VCGLIB généré\nelement vertex 4\nproperty float x\n"
        "property float y\nproperty float z\nelement face 2\n"
        "property list uchar int vertex_indices\nend_header\n"
        "1000000.001 0 0\n1 0 0\n1 1 0\n0 1 0\n3 0 1 2{}\n3 3 2 1{}\n".format(*extras)
    )
    surface = read_surface(save(tmp_path / "mesh.ply", text.replace("\n", newline)))
    assert (surface.faces.tolist(), surface.points[0, 0]) == ([[0, 1, 2], [3, 2, 1]], 1000000.001)


def test_binary_polygons_whose_sizes_average_the_first_ones_are_not_misread(tmp_path):
    path = write_ply(tmp_path / "mesh.ply", [[0, 1, 2, 3], [3, 4, 5], [5, 4, 3, 2, 1]])
    assert read_surface(path).faces[2:].tolist() == [[3, 4, 5], [5, 4, 3], [5, 3, 2], [5, 2, 1]]


def test_a_textured_obj_in_several_parts_keeps_every_vertex_in_order(tmp_path):
    text = (
        "mtllib absent.mtl\no a\nv 0 0 0 1 0 0\nv\t1 0 0 0 1 0\nv 0 1 0 0 0 1 # blue\nvt 0 0\n"
        "usemtl one\nf -3/1 -2/1 -1/1\no b\nv 0 0 2 0 0 0\nv 9 9 9 1 1 1\nusemtl two\n"
        "f 4/1 2/1 \\\n 1/1\n"
    )
    surface = read_surface(save(tmp_path / "parts.obj", text))
    assert surface.points[[1, 4]].tolist() == [[1, 0, 0], [9, 9, 9]]
    assert (surface.faces.tolist(), surface.colors[2].tolist()) == (
        [[0, 1, 2], [3, 1, 0]],
        [0, 0, 255],
    )


@pytest.mark.parametrize("row", ["v 1 2", "v 1 x 3", "f 1 2", "f 1 2 x", "f 0 1 2", "f 1 2 9"])
def test_a_damaged_obj_is_refused(tmp_path, row):
    with pytest.raises(Sam3dError, match=r"bad\.obj"):
        read_surface(save(tmp_path / "bad.obj", f"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n{row}\n"))
