"""Textures, and the formats of clouds."""

import laspy
import numpy as np
import pytest
import trimesh
from PIL import Image
from plyfile import PlyData, PlyElement

from sam3d.errors import Sam3dError
from sam3d.scans import is_scan
from sam3d.scans.surface import read_surface, read_surface_file
from tests.scans.writers import save

POINTS = np.array([[2.0, 0, 0], [0, 0, 0], [2, 1, 0], [0, 1, 0]])
FACES = [[1, 0, 2], [1, 2, 3]]
UV = POINTS[:, :2] / (2, 1)
COLORS = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [10, 20, 30]])
IMAGE = Image.fromarray(COLORS[[[3, 2], [1, 0]]].repeat(8, axis=0).repeat(8, axis=1))


def table(name, **columns):
    kinds = [
        (key, np.float32 if np.ndim(v) == 1 else v.dtype, v.shape[1:]) for key, v in columns.items()
    ]
    return PlyElement.describe(np.array(list(zip(*columns.values(), strict=True)), kinds), name)


def write_las(path, *records):
    cloud = laspy.LasData(laspy.LasHeader(point_format=2))
    cloud.header.vlrs.extend(records)
    cloud.x, cloud.y, cloud.z = POINTS.T
    cloud.red, cloud.green, cloud.blue = COLORS.T.astype(np.uint16) * 257
    cloud.write(path)
    return path


def write_gltf(path):
    visual = trimesh.visual.TextureVisuals(
        UV, trimesh.visual.material.PBRMaterial(baseColorTexture=IMAGE)
    )
    trimesh.Trimesh(POINTS, FACES, visual=visual, process=False).export(path)
    return path


def write_obj(path):
    (path.parent / "maps").mkdir()
    IMAGE.save(path.parent / "maps" / "my map.png")
    save(
        path.parent / "my lib.mtl",
        "newmtl b\nKd 1 1 1\nnewmtl a\nmap_Kd -s 1 1 1 maps\\my map.png\n",
    )
    rows = [*(f"v {x} {y} {z}" for x, y, z in POINTS), *(f"vt {u} {v}" for u, v in UV[::-1])]
    return save(path, "\n".join(["mtllib my lib.mtl", *rows, "usemtl a", "f 2/3 1/4 3/-3 4/1/1"]))


def write_textured_ply(path):
    IMAGE.save(path.parent / "map.png")
    vertices = table("vertex", **dict(zip("xyz", POINTS.T, strict=True)))
    faces = table(
        "face", vertex_indices=np.int32(FACES), texcoord=np.float32(UV[FACES]).reshape(2, 6)
    )
    PlyData([vertices, faces], comments=["TextureFile map.png"]).write(path)
    return path


def write_splats(path):
    harmonics = {f"f_dc_{i}": (COLORS[:, i] / 255 - 0.5) / 0.28209479 for i in range(3)}
    columns = dict(zip("xyz", POINTS.T, strict=True)) | harmonics
    PlyData([table("vertex", **columns, opacity=np.array([3, 0, -6, 1]))]).write(path)
    return path


def write_pointcept(path):
    path.mkdir()
    np.save(path / "coord.npy", POINTS.astype(np.float32))
    np.save(path / "color.npy", COLORS.astype(np.float32))
    return path


def write_pcd(path):
    header = "FIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\nWIDTH 4\nHEIGHT 1\n"
    packed = COLORS @ [1 << 16, 1 << 8, 1]
    rows = "".join(f"{x} {y} {z} {rgb}\n" for (x, y, z), rgb in zip(POINTS, packed, strict=True))
    return save(path, f"{header}POINTS 4\nDATA ascii\n{rows}")


WRITERS = {
    "a.las": write_las,
    "a.LAZ": write_las,
    "a.glb": write_gltf,
    "a.gltf": write_gltf,
    "a.obj": write_obj,
    "a.ply": write_textured_ply,
    "splats.ply": write_splats,
    "scene": write_pointcept,
    "a.pcd": write_pcd,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_its_points_and_colours_in_the_files_order(tmp_path, name):
    path = WRITERS[name](tmp_path / name)
    surface = read_surface(path)
    assert is_scan(path)
    np.testing.assert_array_equal(surface.points, POINTS)
    np.testing.assert_array_equal(surface.colors, COLORS)
    assert surface.faces.tolist() in ([], FACES)


@pytest.mark.parametrize("name", ["a.las", "a.LAZ", "a.glb", "a.gltf"])
def test_a_file_cut_anywhere_gets_our_error(tmp_path, name, capfd):
    path = WRITERS[name](tmp_path / name)
    content = path.read_bytes()
    for length in range(0, len(content) - 20, 13):
        with pytest.raises(Sam3dError, match=name):
            read_surface(save(path, content[:length]))
    assert capfd.readouterr() == ("", "")


def test_transparent_splats_are_kept_but_not_drawn(tmp_path):
    assert read_surface_file(write_splats(tmp_path / "a.ply")).is_opaque.tolist() == [1, 1, 0, 1]


def test_a_las_file_in_feet_is_read_in_metres(tmp_path):
    feet = laspy.vlrs.known.WktCoordinateSystemVlr('PROJCS["a",UNIT["US survey foot",0.3048006]]')
    path = write_las(tmp_path / "a.las", feet)
    np.testing.assert_allclose(read_surface(path).points, POINTS * 0.3048)
    np.testing.assert_allclose(read_surface(path, 2).points, POINTS / 2)


def test_a_gltf_places_its_parts_in_order_with_their_own_colours(tmp_path):
    scene = trimesh.Scene()
    plain = trimesh.Trimesh(POINTS, FACES, process=False)
    plain.visual = trimesh.visual.TextureVisuals(
        material=trimesh.visual.material.PBRMaterial(baseColorFactor=[0, 255, 0, 255])
    )
    scene.add_geometry(plain, transform=trimesh.transformations.translation_matrix([0, 0, 5]))
    scene.add_geometry(trimesh.Trimesh(POINTS, FACES, vertex_colors=COLORS, process=False))
    scene.export(tmp_path / "a.glb")
    surface = read_surface(tmp_path / "a.glb")
    np.testing.assert_array_equal(surface.points, np.r_[POINTS + np.array([0, 0, 5]), POINTS])
    assert surface.colors.tolist() == [[0, 255, 0]] * 4 + COLORS.tolist()
    assert surface.faces.tolist() == FACES + np.add(FACES, 4).tolist()


def test_a_gltf_that_lacks_its_buffer_or_is_compressed_says_so(tmp_path):
    path = write_gltf(tmp_path / "a.gltf")
    next(tmp_path.glob("*.bin")).unlink()
    with pytest.raises(Sam3dError, match=r"\.bin, which is missing"):
        read_surface(path)
    with pytest.raises(Sam3dError, match="without compression"):
        read_surface(save(path, '{"extensionsRequired": ["KHR_draco_mesh_compression"]}'))


def test_pointcept_arrays_that_do_not_fit_are_refused(tmp_path):
    path = write_pointcept(tmp_path / "scene")
    np.save(path / "color.npy", COLORS[:3])
    with pytest.raises(Sam3dError, match="has 3 rows"):
        read_surface(path)
    np.save(path / "coord.npy", POINTS.T)
    with pytest.raises(Sam3dError, match="N × 3"):
        read_surface(path)
