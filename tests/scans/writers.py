"""Writes one recording in each layout, with code that shares nothing with the readers."""

import json
import struct
import zlib
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation


@dataclass
class Recording:
    colors: list  # RGB
    depths: list  # millimetres
    poses: list
    k: np.ndarray
    masks: list

    def __iter__(self):
        return enumerate(zip(self.colors, self.depths, self.poses, strict=True))

    @property
    def size(self):
        return self.depths[0].shape[::-1]

    @property
    def pinhole(self):
        return self.k[0, 0], self.k[1, 1], self.k[0, 2], self.k[1, 2]

    def changed(self, **values):
        return replace(self, **values)


def tiny(count=5):
    """32×24 frames. Frame i is i metres along x, 1000 + i mm deep and of red 20 i."""
    poses = np.tile(np.eye(4), (count, 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec([0.1, 0.2, 0.3]).as_matrix()
    poses[:, :3, 3] = [(i, 0.5, -2.25) for i in range(count)]
    return Recording(
        [np.full((24, 32, 3), (20 * i % 256, 100, 200), np.uint8) for i in range(count)],
        [np.full((24, 32), 1000 + i, np.uint16) for i in range(count)],
        list(poses),
        np.array([[30.5, 0, 15.5], [0, 31.25, 11.5], [0, 0, 1]]),
        [np.tile(np.uint16([0, 1]).repeat(16), (24, 1)) for _ in range(count)],
    )


def office(data, frames=slice(None)):
    names = sorted(int(path.stem) for path in (data / "office/pose").iterdir())[frames]

    def images(folder, suffix):
        return [cv2.imread(str(data / folder / f"{n}{suffix}"), -1) for n in names]

    return Recording(
        [image[..., ::-1] for image in images("office/color", ".jpg")],
        images("office/depth", ".png"),
        [np.loadtxt(data / f"office/pose/{n}.txt") for n in names],
        np.loadtxt(data / "office/intrinsic/intrinsic_depth.txt")[:3, :3],
        images("office_masks", ".png"),
    )


def save(path, content):
    """An image (RGB or RGBA if it has channels), an array, text or bytes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        content = content.encode()
    if isinstance(content, bytes):
        path.write_bytes(content)
    elif path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix.lower() == ".txt":
        np.savetxt(path, content)
    else:
        path.write_bytes(encode(content, path.suffix))
    return path


def encode(image, suffix):
    if image.ndim == 3:
        image = image[..., [2, 1, 0, 3][: image.shape[2]]]
    return cv2.imencode(suffix.lower(), image)[1].tobytes()


def save_masks(folder, names, masks):
    for name, mask in zip(names, masks, strict=True):
        save(folder / f"{name}.png", mask)
    return folder


def line(*values, separator=" "):
    return separator.join(repr(float(v)) for value in values for v in np.ravel(value)) + "\n"


def position_and_quaternion(pose):
    return np.r_[pose[:3, 3], Rotation.from_matrix(pose[:3, :3]).as_quat()]


def padded(k):
    matrix = np.eye(4)
    matrix[:3, :3] = k
    return matrix


def scannet(root, recording):
    for i, (color, depth, pose) in recording:
        save(root / f"color/{i}.jpg", color)
        save(root / f"depth/{i}.png", depth)
        save(root / f"pose/{i}.txt", pose)
    for kind in ("color", "depth"):
        save(root / f"intrinsic/intrinsic_{kind}.txt", padded(recording.k))
    return root


def sens(root, recording, color_kind=2, depth_kind=1):
    cameras = np.array([padded(recording.k), np.eye(4)] * 2, "<f4").tobytes()
    content = [struct.pack("<IQ", 4, 6), b"sensor", cameras]
    sizes = (*recording.size, *recording.size)
    content.append(
        struct.pack("<2i4IfQ", color_kind, depth_kind, *sizes, 1000, len(recording.poses))
    )
    for i, (color, depth, pose) in recording:
        color = encode(color, {1: ".png", 2: ".jpg"}[color_kind]) if color_kind else color.tobytes()
        depth = zlib.compress(depth.tobytes(), 1) if depth_kind else depth.tobytes()
        head = pose.astype("<f4").tobytes() + struct.pack("<4Q", i, i, len(color), len(depth))
        content += [head, color, depth]
    return save(root / "scene.sens", b"".join(content))


def tum(root, recording):
    colors, depths, poses = ["# color images\n"], ["# depth maps\n"], ["# t tx ty tz qx qy qz qw\n"]
    for i, (color, depth, pose) in recording:
        time = 1305031102 + i / 10
        colors.append(f"{time:.6f} rgb/{time:.6f}.jpg\n")
        depths.append(f"{time + 0.012:.6f} depth/{time + 0.012:.6f}.png\n")
        poses += [
            line(time + 0.015, position_and_quaternion(pose)),
            line(time + 0.06, [9] * 3, 0, 0, 0, 1),
        ]
        save(root / colors[-1].split()[1], color)
        save(root / depths[-1].split()[1], np.where(depth < 13107, depth * 5, 0).astype(np.uint16))
    for name, lines in (("rgb", colors), ("depth", depths), ("groundtruth", poses)):
        save(root / f"{name}.txt", "".join(lines))
    save(root / "K.txt", recording.k)
    return root


def replica(root, recording, scale=2000.0):
    scene = root / "room0"
    for i, (color, depth, _) in recording:
        save(scene / f"results/frame{i:06}.jpg", color)
        save(scene / f"results/depth{i:06}.png", (depth * (scale / 1000)).round().astype(np.uint16))
    save(scene / "traj.txt", "".join(map(line, [*recording.poses, np.eye(4)])))
    values = (*recording.size, *recording.pinhole, scale)
    camera = dict(zip(("w", "h", "fx", "fy", "cx", "cy", "scale"), values, strict=True))
    save(root / "cam_params.json", json.dumps({"camera": camera}))
    return scene


def redwood(root, recording):
    log = []
    for i, (color, depth, pose) in recording:
        save(root / f"image/{i:05}.jpg", color)
        save(root / f"depth/{i:05}.png", depth)
        log += [f"{i} {i} {i + 1}\n", *map(line, pose)]
    save(root / "trajectory.log", "".join(log))
    width, height = recording.size
    camera = {"width": width, "height": height, "intrinsic_matrix": list(recording.k.T.flat)}
    save(root / "camera.json", json.dumps(camera))
    return root


def seven_scenes(root, recording, per_sequence=3):
    for i, (color, depth, pose) in recording:
        stem = f"seq-{i // per_sequence + 1:02}/frame-{i % per_sequence:06}"
        save(root / f"{stem}.color.jpg", color)
        save(root / f"{stem}.depth.png", np.where(depth == 0, np.uint16(65535), depth))
        save(root / f"{stem}.pose.txt", pose)
    save(root / "camera-intrinsics.txt", recording.k)
    return root


def nerfstudio(root, recording):
    frames = []
    for i, (color, depth, pose) in recording:
        paths = {"file_path": f"images/frame_{i:05}.jpg", "depth_file_path": f"./depths/{i}.png"}
        save(root / paths["file_path"], color)
        save(root / paths["depth_file_path"], depth)
        frames.append({**paths, "transform_matrix": (pose @ np.diag([1, -1, -1, 1])).tolist()})
    values = (*recording.pinhole, *recording.size)
    camera = dict(zip(("fl_x", "fl_y", "cx", "cy", "w", "h"), values, strict=True))
    save(root / "transforms.json", json.dumps({**camera, "frames": frames[::-1]}))
    return root


def stray(root, recording):
    """The video is twice the depth's size, and the intrinsics are the video's."""
    import av

    rows = ["timestamp, frame, x, y, z, qx, qy, qz, qw\n"]
    root.mkdir(parents=True, exist_ok=True)
    with av.open(str(root / "rgb.mp4"), "w") as video:
        stream = video.add_stream("libx264", rate=60, options={"preset": "veryfast", "g": "4"})
        stream.width, stream.height = (2 * side for side in recording.size)
        for i, (color, depth, pose) in recording:
            picture = av.VideoFrame.from_ndarray(color.repeat(2, 0).repeat(2, 1), "rgb24")
            video.mux(stream.encode(picture))
            save(root / f"depth/{i:06}.png", np.where(depth == 0, np.uint16(1234), depth))
            save(root / f"confidence/{i:06}.png", np.uint8(depth > 0) * np.uint8(1 + i % 2))
            rows.append(f"{i / 60}, {i:06}, " + line(position_and_quaternion(pose), separator=", "))
        video.mux(stream.encode())
    save(root / "odometry.csv", "".join(rows))
    k = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ recording.k
    save(root / "camera_matrix.csv", "".join(line(row, separator=", ") for row in k))
    return root


def plain(root, recording, names=None, color_suffix=".jpg", depth_suffix=".png"):
    for i, (color, depth, _) in recording:
        name = names[i] if names else f"{i:04}"
        save(root / f"rgb/{name}{color_suffix}", color)
        save(root / f"depth/{name}{depth_suffix}", depth)
    save(root / "poses.txt", "".join(map(line, recording.poses)))
    save(root / "K.txt", recording.k)
    return root


LAYOUTS = {
    "scannet": scannet,
    "sens": sens,
    "tum": tum,
    "replica": replica,
    "redwood": redwood,
    "7-scenes": seven_scenes,
    "nerfstudio": nerfstudio,
    "stray-scanner": stray,
    "plain": plain,
}


def places(scan):
    """For a `tiny` recording: which frames the scan has, having checked that none is mixed up."""
    found = [round(frame.camera_to_world[0, 3]) for frame in scan.frames]
    for i, frame in zip(found, scan.frames, strict=True):
        np.testing.assert_allclose(frame.camera_to_world, tiny(i + 1).poses[i], atol=1e-6)
        np.testing.assert_allclose(frame.read_depth().metres, 1 + i / 1000, atol=1e-4)
        np.testing.assert_allclose(frame.read_color()[5, 5], (20 * i % 256, 100, 200), atol=6)
    return found
