"""Points drawn as discs that lie in the surface and meet without holes."""

import numpy as np

from sam3d.common.arrays import Array, Flags, Indices
from sam3d.common.parallel import kernel
from sam3d_viewer.viewport.camera import Camera
from sam3d_viewer.viewport.framing import unit
from sam3d_viewer.viewport.rendering.backend import MOST_INDICES, Backend
from sam3d_viewer.viewport.rendering.pixel_camera import PixelCamera, over_row_bands, pixel_size_m
from sam3d_viewer.viewport.rendering.prepared_geometry import PreparedGeometry, kernel_array
from sam3d_viewer.viewport.rendering.raster import Raster, light_on, rotate, transform
from sam3d_viewer.viewport.style import Style

_RADIUS_SPACINGS = 0.9
_SMALLEST_RADIUS_PX = 0.72
_LARGEST_RADIUS_HEIGHTS = 1.0
_STEEPEST_SLOPE = 3.0
"""A disc seen edge-on keeps some width."""
_DOME = 1.2
"""In the depth test each disc bulges like a dome, so the nearest centre wins an overlap."""


def draw_points(
    raster: Raster,
    geometry: PreparedGeometry,
    visible: Flags | None,
    first_index: int,
    camera: Camera,
    view: PixelCamera,
    style: Style,
    backend: Backend,
    most_points: int | None,
) -> None:
    """Add the points that (N,) `visible` flags to `raster`, with ids from `first_index`.

    Beyond `most_points`, fewer and larger ones stand in.
    """
    rows, spacing_m = np.empty(0, np.int32), geometry.spacing_m
    shown = np.empty(0, np.bool_) if visible is None else kernel_array(visible, np.bool_)
    count = len(geometry.points) if visible is None else int(np.count_nonzero(shown))
    if most_points is not None and count > most_points:
        rows, spacing_m = geometry.thinned(most_points * len(geometry.points) // count)
    radius_m = _RADIUS_SPACINGS * spacing_m * style.point_size
    to_camera = geometry.to_camera(camera)
    cull = bool(style.hide_backfaces) and len(geometry.normals) > 0
    pixels, inside, outside = _project(
        geometry.points,
        geometry.normals,
        rows,
        shown,
        geometry.cut_plane(style),
        cull,
        to_camera,
        view,
        radius_m,
    )
    seeds = [outside]
    for start in range(0, len(inside), MOST_INDICES):
        batch = slice(start, start + MOST_INDICES)
        seeds.append(inside[batch][backend.nearest_points(pixels[batch], view.width, view.height)])
    chosen = np.concatenate(seeds)
    discs = np.empty((len(chosen), 10), np.float32)
    sky = camera.rotation @ unit(style.up)
    over_row_bands(
        len(chosen),
        _discs,
        geometry.points,
        geometry.normals,
        chosen,
        to_camera,
        view,
        radius_m,
        sky,
        discs,
    )
    over_row_bands(
        view.height,
        _rasterise_discs,
        discs,
        chosen + np.int32(first_index),
        raster,
        raster.depth.copy(),
    )


@kernel
def _project(
    points: Array,
    normals: Array,
    rows: Indices,
    visible: Flags,
    cut_plane: Array,
    cull: bool,
    to_camera: Array,
    view: PixelCamera,
    radius_m: float,
) -> tuple[Array, Indices, Indices]:
    """Pixels and rows of the points in view, and rows of those that only reach into it."""
    total = len(rows) or len(points)
    pixels, kept = np.empty((total, 3), np.float32), np.empty(total, np.int32)
    inside, outside, nearest, farthest = 0, total, np.inf, -np.inf
    for j in range(total):
        i = rows[j] if len(rows) else j
        rise = (
            points[i, 0] * cut_plane[0] + points[i, 1] * cut_plane[1] + points[i, 2] * cut_plane[2]
        )
        if (len(visible) and not visible[i]) or not rise + cut_plane[3] <= 0:
            continue
        x, y, z = transform(to_camera, points, i)
        if z < view.near_m:
            continue
        if cull:
            nx, ny, nz = rotate(to_camera, normals[i, 0], normals[i, 1], normals[i, 2])
            if (nz if view.orthographic else nx * x + ny * y + nz * z) > 0:
                continue
        scale = 1 / pixel_size_m(view, z)
        u, v, reach = x * scale + view.cx, y * scale + view.cy, 1.5 * radius_m * scale + 1
        if 0 <= u < view.width and 0 <= v < view.height:
            pixels[inside, 0], pixels[inside, 1], pixels[inside, 2] = int(u), int(v), z
            kept[inside], nearest, farthest = i, min(nearest, z), max(farthest, z)
            inside += 1
        elif -reach < u < view.width + reach and -reach < v < view.height + reach:
            outside -= 1
            kept[outside] = i
    for j in range(inside):
        pixels[j, 2] = 1 + (pixels[j, 2] - nearest) / (farthest - nearest + 1e-3)
    return pixels[:inside], kept[:inside], kept[outside:]


@kernel
def _discs(
    first: int,
    end: int,
    points: Array,
    normals: Array,
    rows: Indices,
    to_camera: Array,
    view: PixelCamera,
    radius_m: float,
    sky: Array,
    discs: Array,
) -> None:
    """Fill a row of `discs` for each point.

    The columns: x and y in pixels, depth, radius in pixels, metres per pixel, depth's slope in x
    and y, the ellipse's cross term, light, and half its height in pixels.
    """
    for j in range(first, end):
        i = rows[j]
        x, y, z = transform(to_camera, points, i)
        size_m = pixel_size_m(view, z)
        radius = min(radius_m / size_m, _LARGEST_RADIUS_HEIGHTS * view.picture_height)
        radius = max(radius, _SMALLEST_RADIUS_PX)
        gx, gy, light = 0.0, 0.0, 235
        if len(normals):
            nx, ny, nz = rotate(to_camera, normals[i, 0], normals[i, 1], normals[i, 2])
            facing = nz if view.orthographic else (nx * x + ny * y) / z + nz
            side = -1.0 if facing > 0 else 1.0
            if nx != 0 or ny != 0 or nz != 0:
                light = light_on(side * nx, side * ny, side * nz, sky)
                tilt = side / max(abs(facing), np.sqrt(nx * nx + ny * ny) / _STEEPEST_SLOPE)
                gx, gy = nx * tilt, ny * tilt
        disc = discs[j]
        disc[0], disc[1], disc[2] = x / size_m + view.cx - 0.5, y / size_m + view.cy - 0.5, z
        disc[3], disc[4], disc[5], disc[6] = radius, size_m, gx, gy
        # The narrow axis of the ellipse never falls below a pixel.
        slope2 = gx * gx + gy * gy
        disc[7] = min(1.0, ((radius / _SMALLEST_RADIUS_PX) ** 2 - 1) / (slope2 + 1e-9))
        disc[8] = light
        disc[9] = radius * np.sqrt((1 + disc[7] * gx * gx) / (1 + disc[7] * slope2))


@kernel
def _rasterise_discs(
    top: int, end: int, discs: Array, numbers: Indices, raster: Raster, front: Array
) -> None:
    index, depth, lights = raster.ids, raster.depth, raster.light
    for j in range(len(discs)):
        v, tall = discs[j, 1], discs[j, 9]
        if v + tall < top or v - tall > end - 1:
            continue
        u, z, radius, size_m = discs[j, 0], discs[j, 2], discs[j, 3], discs[j, 4]
        gx, gy, squash, light = discs[j, 5], discs[j, 6], discs[j, 7], np.uint8(discs[j, 8])
        dome, limit, number = np.float32(_DOME) * size_m / radius, radius * radius, numbers[j]
        left, right = max(0, int(np.ceil(u - radius))), min(index.shape[1], int(u + radius + 1))
        for row in range(max(top, int(np.ceil(v - tall))), min(end, int(v + tall + 1))):
            dy = np.float32(row) - v
            for column in range(np.uint32(left), np.uint32(max(left, right))):
                dx = np.float32(column) - u
                dz = gx * dx + gy * dy
                distance2 = dx * dx + dy * dy + squash * dz * dz
                surface = z + dz * size_m
                rank = surface + dome * distance2
                if (distance2 <= limit) & (rank < front[row, column]):
                    front[row, column], depth[row, column] = rank, surface
                    index[row, column], lights[row, column] = number, light
