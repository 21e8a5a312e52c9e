"""Writes one recording as capture apps and SLAM programs do, sharing no code with the readers."""

import json
import struct
import zipfile
import zlib

import av
import cv2
import lz4.block
import lzfse
import numpy as np
import OpenEXR
from scipy.spatial.transform import Rotation

from tests.scans import writers
from tests.scans.writers import line, padded, position_and_quaternion, save

CAMERA_TO_ROBOT = np.array([[0, 0, 1, 0.2], [-1, 0, 0, 0], [0, -1, 0, 0.5], [0, 0, 0, 1]])


def arkit(pose):
    """With y up and z behind."""
    return np.column_stack([pose[:, 0], -pose[:, 1], -pose[:, 2], pose[:, 3]])


def doubled(color):
    return color.repeat(2, 0).repeat(2, 1)


def doubled_k(recording):
    return np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ recording.k


def guessed(depth):
    """A phone fills in every pixel, and marks those that it did not measure."""
    return np.where(depth == 0, np.uint16(1234), depth)


def confidence(depth, high=2):
    return np.uint8(depth > 0) * np.uint8(high)


def save_exr(path, **channels):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header, channels).write(str(path))


def save_video(path, colors):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", rate=60, options={"preset": "veryfast", "g": "4"})
        stream.height, stream.width = colors[0].shape[:2]
        for color in colors:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(color, "rgb24")))
        video.mux(stream.encode())


def scanner_app(root, recording):
    """Every other frame has no photo."""
    for i, (color, depth, pose) in recording:
        camera = {"cameraPoseARFrame": list(arkit(pose).flat), "frame_index": 2 * i}
        camera["intrinsics"] = list(doubled_k(recording).flat)
        save(root / f"frame_{2 * i:05}.jpg", doubled(color))
        for number in (2 * i, 2 * i + 1):
            save(root / f"frame_{number:05}.json", json.dumps(camera))
            save(root / f"depth_{number:05}.png", guessed(depth))
            save(root / f"conf_{number:05}.png", confidence(depth))
    save(root / "thumb_00000.jpg", recording.colors[0])
    return root


def record3d_metadata(recording):
    width, height = recording.size
    poses = [np.roll(position_and_quaternion(arkit(pose)), 4).tolist() for pose in recording.poses]
    matrix = list(doubled_k(recording).T.flat)
    return {"w": 2 * width, "h": 2 * height, "K": matrix, "poses": poses, "fps": 60}


def record3d_unzipped(root, recording):
    """An older recording, which does not state the depth's size."""
    for i, (color, depth, _) in recording:
        metres = np.float32(guessed(depth) / 1000)
        save(root / f"rgbd/{i}.jpg", doubled(color))
        save(root / f"rgbd/{i}.depth", lzfse.compress(metres.tobytes()))
        save(root / f"rgbd/{i}.conf", lzfse.compress(confidence(depth).tobytes()))
    save(root / "metadata", json.dumps(record3d_metadata(recording)))
    return root


def record3d(root, recording):
    folder = record3d_unzipped(root / "unzipped", recording)
    with zipfile.ZipFile(root / "take.r3d", "w") as archive:
        for path in folder.rglob("*"):
            archive.write(path, path.relative_to(folder))
    return root / "take.r3d"


def record3d_exr(root, recording):
    for i, (color, depth, _) in recording:
        save(root / f"rgb/{i}.jpg", doubled(color))
        save_exr(root / f"depth/{i}.exr", R=np.float32(np.where(depth, depth / 1000, np.nan)))
    metadata = record3d_metadata(recording) | dict(zip(("dw", "dh"), recording.size, strict=True))
    own = doubled_k(recording)[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    metadata["perFrameIntrinsicCoeffs"] = [own] * len(recording.poses)
    metadata["K"][0] *= 1.1
    save(root / "metadata.json", json.dumps(metadata))
    return root


def polycam(root, recording):
    """The raw images and cameras are wrong, and the corrected ones right."""
    keys = ("fx", "fy", "cx", "cy", "width", "height")
    camera = dict(zip(keys, (*recording.pinhole, *recording.size), strict=True))
    for i, (color, depth, pose) in recording:
        time = 99_999_000_000 + 400_000 * i
        for kind, photo, matrix in (("corrected_", color, arkit(pose)), ("", ~color, np.eye(4))):
            cells = {f"t_{r}{c}": value for (r, c), value in np.ndenumerate(matrix[:3])}
            save(root / f"keyframes/{kind}cameras/{time}.json", json.dumps(camera | cells))
            save(root / f"keyframes/{kind}images/{time}.jpg", photo)
        save(root / f"keyframes/depth/{time}.png", guessed(depth))
        save(root / f"keyframes/confidence/{time}.png", confidence(depth, 127))
    save(root / "raw.glb", b"")
    return root


def arkitscenes(root, recording):
    """Raw: more images than poses, and intrinsics named a millisecond late."""
    rows = []
    for i, (color, depth, pose) in recording:
        time = 999.8 + i / 10
        for moment, photo in ((time - 1 / 60, ~color), (time, color), (time + 1 / 60, ~color)):
            name = f"41069021_{moment:.3f}.png"
            save(root / "lowres_wide" / name, photo)
            save(root / "lowres_depth" / name, guessed(depth))
            save(root / "confidence" / name, confidence(depth))
            pincam = root / f"lowres_wide_intrinsics/41069021_{moment + 0.001:.3f}.pincam"
            save(pincam, line(recording.size, recording.pinhole))
        rotation = pose[:3, :3].T
        rows.append(line(time + 4e-4, cv2.Rodrigues(rotation)[0], -rotation @ pose[:3, 3]))
    save(root / "lowres_wide.traj", "".join(rows))
    return root


def arkitscenes_3dod(root, recording):
    arkitscenes(root / "41069021_frames", recording)
    return root


def scannet_plus_plus_poses(root, recording):
    records = {
        f"frame_{i:06}": {
            "pose": np.eye(4).tolist(),
            "aligned_pose": (pose * [1.03, 1.03, 1.03, 1]).tolist(),
            "intrinsic": doubled_k(recording).tolist(),
        }
        for i, pose in enumerate(recording.poses)
    }
    save(root / "iphone/pose_intrinsic_imu.json", json.dumps(records))
    return root


def scannet_plus_plus_extracted(root, recording):
    for i, (color, depth, _) in recording:
        save(root / f"iphone/rgb/frame_{i:06}.jpg", doubled(color))
        save(root / f"iphone/depth/frame_{i:06}.png", depth)
    return scannet_plus_plus_poses(root, recording) / "iphone"


def scannet_plus_plus(root, recording):
    """The depth frames take both of the data set's compressions in turn."""
    save_video(root / "iphone/rgb.mkv", list(map(doubled, recording.colors)))
    blocks = [
        zlib.compress(np.float32(depth / 1000).tobytes(), wbits=-15)
        if i % 2
        else lz4.block.compress(depth.tobytes(), store_size=False)
        for i, depth in enumerate(recording.depths)
    ]
    save(root / "iphone/depth.bin", b"".join(struct.pack("<I", len(b)) + b for b in blocks))
    return scannet_plus_plus_poses(root, recording)


def colmap_images(recording):
    """Id, qw qx qy qz tx ty tz from world to camera, and name; in no order, as COLMAP has them."""
    for i, pose in reversed(list(enumerate(recording.poses))):
        rotation = Rotation.from_matrix(pose[:3, :3]).inv()
        values = *rotation.as_quat(scalar_first=True), *rotation.apply(-pose[:3, 3])
        yield 100 - i, values, f"view {i}.jpg"


def colmap_parameters(recording):
    return np.add(recording.pinhole, (0, 0, 0.5, 0.5))


def colmap_text(root, recording, model="PINHOLE", distortion=()):
    for i, (color, depth, _) in recording:
        save(root / f"images/view {i}.jpg", color)
        save(root / f"depth/view {i}.png", depth)
    camera = "7 {} {} {} ".format(model, *recording.size)
    save(root / "sparse/0/cameras.txt", camera + line(colmap_parameters(recording), distortion))
    rows = [
        f"{key} {line(values).strip()} 7 {name}\n{'1.5 2.5 -1 ' * (key % 5)}\n"
        for key, values, name in colmap_images(recording)
    ]
    save(root / "sparse/0/images.txt", "# Image list\n" + "".join(rows))
    return root


def colmap_dense(root, recording):
    dense = save(root / "colmap.log", "Elapsed time: 0.5 [minutes]").parent / "dense/0"
    for i, (color, depth, _) in recording:
        save(dense / f"images/view {i}.jpg", color)
        for kind, metres in (("geometric", depth / 1000), ("photometric", depth / 500)):
            content = b"%d&%d&1&" % recording.size + np.float32(metres).tobytes()
            save(dense / f"stereo/depth_maps/view {i}.jpg.{kind}.bin", content)
    camera = struct.pack("<QIiQQ4d", 1, 7, 1, *recording.size, *colmap_parameters(recording))
    save(dense / "sparse/cameras.bin", camera)
    images = [
        struct.pack("<I7dI", key, *values, 7)
        + name.encode()
        + struct.pack("<xQ2dq", 1, 1.5, 2.5, -1)
        for key, values, name in colmap_images(recording)
    ]
    save(dense / "sparse/images.bin", struct.pack("<Q", len(images)) + b"".join(images))
    return root


def opencv_yaml(size, **matrices):
    text = "%YAML:1.0\n---\nimage_width: {}\nimage_height: {}\n".format(*size)
    for name, matrix in matrices.items():
        rows, columns = np.atleast_2d(matrix).shape
        text += f"{name}: !!opencv-matrix\n   rows: {rows}\n   cols: {columns}\n"
        text += f"   data: {np.ravel(matrix).tolist()}\n"
    return text


def rtabmap_images(root, recording, prefix, names):
    """The images are rectified, so the raw camera and its distortion do not apply."""
    calibration = opencv_yaml(
        recording.size,
        camera_matrix=recording.k * [1.1, 1.1, 1],
        distortion_coefficients=[0.3, 0, 0, 0, 0],
        projection_matrix=padded(recording.k)[:3],
        local_transform=CAMERA_TO_ROBOT[:3],
    )
    for i, (color, depth, _) in recording:
        save(root / f"{prefix}rgb/{names[i]}.jpg", color)
        save(root / f"{prefix}depth/{names[i]}.png", guessed(depth))
        save(root / f"{prefix}confidence/{names[i]}.png", confidence(depth, 100))
        save(root / f"{prefix}calib/{names[i]}.yaml", calibration)


def rtabmap(root, recording):
    """The window's export: images named by node, and poses for two nodes more."""
    count = len(recording.poses)
    rtabmap_images(root, recording, "", range(1, count + 1))
    poses = enumerate([*recording.poses, np.eye(4), np.eye(4)], 1)
    rows = [line(1.7e9 + node * 1.01, position_and_quaternion(p), node) for node, p in poses]
    save(root / "camera_poses.txt", "#timestamp x y z qx qy qz qw id\n" + "".join(rows))
    save(root / "poses.txt", line(np.eye(4)[:3]) * count)
    return root


def robot_poses(recording):
    return [position_and_quaternion(p @ np.linalg.inv(CAMERA_TO_ROBOT)) for p in recording.poses]


def rtabmap_export(root, recording):
    """rtabmap-export --images --poses --poses_format 10: named by time, with the robot's poses."""
    times = [f"{1.7e9 + i * 1.01:.6f}" for i in range(len(recording.poses))]
    rtabmap_images(root, recording, "map[1]_", times)
    rows = map(line, map(float, times), robot_poses(recording))
    save(root / "map[1]_poses.txt", "#timestamp x y z qx qy qz qw\n" + "".join(rows))
    return root


def rtabmap_g2o(root, recording):
    rtabmap_images(root, recording, "", range(3, 3 * len(recording.poses) + 1, 3))
    poses = enumerate(robot_poses(recording), 1)
    rows = [f"VERTEX_SE3:QUAT {3 * i} {line(pose)}" for i, pose in poses]
    save(root / "poses.g2o", "".join(rows) + "EDGE_SE3:QUAT 3 6 0 0 0 0 0 0 1\n")
    return root


def sens_export(root, recording):
    width, height = recording.size
    for i, (color, depth, pose) in recording:
        header = b"P5\n# data values are 16-bit each\n%d %d\n65535\n" % recording.size
        save(root / f"frame-{i:06}.color.jpg", doubled(color))
        save(root / f"frame-{i:06}.depth.pgm", header + (2 * depth).astype(">u2").tobytes())
        save(root / f"frame-{i:06}.pose.txt", pose)
    save(
        root / "_info.txt",
        f"m_versionNumber = 4\nm_sensorName = StructureSensor\nm_colorWidth = {2 * width}\n"
        f"m_colorHeight = {2 * height}\nm_depthWidth = {width}\nm_depthHeight = {height}\n"
        f"m_depthShift = 2000\nm_calibrationColorIntrinsic = {line(padded(doubled_k(recording)))}"
        f"m_calibrationDepthIntrinsic = {line(padded(recording.k))}",
    )
    return root


def three_r_scan(root, recording):
    return sens_export(root / "sequence", recording).parent


def open3d(root, recording):
    writers.redwood(root, recording.changed(depths=[4 * depth for depth in recording.depths]))
    save(root / "scene/trajectory.log", (root / "trajectory.log").read_text())
    (root / "trajectory.log").unlink()
    (root / "camera.json").rename(root / "l515.json")
    save(
        root / "config.json", json.dumps({"path_intrinsic": "data/l515.json", "depth_scale": 4000})
    )
    return root


def older_stray(root, recording):
    """Depth as .npy, and odometry with neither times nor frame numbers."""
    writers.stray(root, recording)
    for i, depth in enumerate(recording.depths):
        (root / f"depth/{i:06}.png").unlink()
        save(root / f"depth/{i:06}.npy", guessed(depth))
    rows = (line(position_and_quaternion(pose), separator=", ") for pose in recording.poses)
    save(root / "odometry.csv", "x, y, z, qx, qy, qz, qw\n" + "".join(rows))
    return root


CAPTURES = {
    scanner_app: "3d-scanner-app",
    **dict.fromkeys((record3d, record3d_unzipped, record3d_exr), "record3d"),
    polycam: "polycam",
    **dict.fromkeys((arkitscenes, arkitscenes_3dod), "arkitscenes"),
    **dict.fromkeys((scannet_plus_plus, scannet_plus_plus_extracted), "scannet++"),
    **dict.fromkeys((colmap_text, colmap_dense), "colmap"),
    **dict.fromkeys((rtabmap, rtabmap_export, rtabmap_g2o), "rtabmap"),
    sens_export: "sens-export",
    three_r_scan: "3rscan",
    open3d: "open3d",
    older_stray: "stray-scanner",
}
