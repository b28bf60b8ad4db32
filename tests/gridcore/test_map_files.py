import numpy as np
import pytest
from hypothesis import given
from PIL import Image
from strategies import maps

from gridcore import GridMap, load_map, load_scenario

TEXT = "S..#\n.#DG"
PURE = {"S": (0, 0, 255), "G": (0, 255, 0), "D": (255, 0, 0), ".": (255,) * 3, "#": (0,) * 3}
PAINT = PURE | {"S": (63, 72, 204), "G": (34, 177, 76), "D": (237, 28, 36)}
OCTILE = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTW.\n"


def written(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def picture(text, colours=PURE):
    return Image.fromarray(np.uint8([[colours[c] for c in row] for row in text.split()]))


def ros_map(folder, pixels, **changes):
    Image.fromarray(np.uint8(pixels)).save(folder / "floor.pgm")
    fields = {"image": "floor.pgm", "resolution": 0.05, "negate": 0, "free_thresh": 0.196} | changes
    return written(folder, "floor.yaml", "".join(f"{k}: {v}\n" for k, v in fields.items()))


@given(maps(".#GD*"))
def test_text_survives_a_round_trip(text):
    assert f"{GridMap.from_text(text)}\n" == text


@pytest.mark.parametrize(
    "saved", [TEXT.replace("\n", "\r\n"), "\ufeff" + TEXT, "\n  S..#  \n\n\t.#DG\n\n"]
)
def test_text_as_editors_save_it(tmp_path, saved):
    assert str(load_map(written(tmp_path, "map.txt", saved))) == TEXT


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("m.txt", "S.\n.x", "line 2, character 2: 'x'"),
        ("m.txt", "S..\n.G", "line 2 has 2 cells"),
        ("m.txt", "S.S", "two starts"),
        ("m.txt", "", "empty"),
        ("m.txt", "." * 4097, "over the limit"),
        ("m.txt", TEXT.encode("utf-16"), "UTF-8"),
        ("m.png", "not an image", "not an image"),
        ("m.map", OCTILE.replace("height 2", "height 3"), "header says 3 × 4"),
        ("m.map", OCTILE.replace("height 2", "height 5000"), "over the limit"),
        ("m.yaml", "image: [", "not valid YAML"),
        ("m.yaml", "image: a.pgm\nnegate: 0\nfree_thresh: 0.2", "resolution"),
        ("m.yaml", "image: a.pgm\nimage: b.pgm", "given twice"),
    ],
)
def test_a_bad_map_names_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}: .*{cause}"):
        load_map(written(tmp_path, name, content))


@pytest.mark.parametrize("colours", [PURE, PAINT])
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_images_in_any_mode_and_from_paint_programs(tmp_path, colours, mode):
    picture(TEXT, colours).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / "m.png")
    assert str(load_map(tmp_path / "m.png")) == TEXT


def test_a_strange_colour_is_an_error_and_not_floor(tmp_path):
    picture(TEXT, PURE | {"D": (255, 255, 0)}).save(tmp_path / "m.png")
    with pytest.raises(ValueError, match=r"row 1, column 2.*\(255, 255, 0\)"):
        load_map(tmp_path / "m.png")


def test_an_oversized_image_is_refused(tmp_path):
    Image.new("1", (4097, 1)).save(tmp_path / "m.png")
    with pytest.raises(ValueError, match="over the limit"):
        load_map(tmp_path / "m.png")


def test_in_moving_ai_maps_g_and_s_are_ground(tmp_path):
    assert str(load_map(written(tmp_path, "m.map", OCTILE))) == "...#\n###."


def test_a_scenario_gives_the_column_first(tmp_path):
    written(tmp_path, "m.map", OCTILE)
    lines = "version 1\n0\tm.map\t4\t2\t0\t0\t1\t0\t1\n0\tm.map\t4\t2\t2\t0\t3\t1\t1.4\n"
    path = written(tmp_path, "m.scen", lines)
    assert str(load_map(path)) == "SG.#\n###."
    assert str(load_scenario(path, 1)) == "..S#\n###G"
    with pytest.raises(ValueError, match="no problem 2"):
        load_scenario(path, 2)


def test_in_ros_maps_unknown_grey_is_not_floor(tmp_path):
    # (255 - 205) / 255 = 0.19608, just above the threshold.
    assert str(load_map(ros_map(tmp_path, [[254, 206, 205, 0]]))) == "..##"
    assert str(load_map(ros_map(tmp_path, [[254, 50, 49, 0]], negate=1))) == "##.."


@pytest.mark.parametrize("cell_size", [0.1, 0.12, 0.15, 0.2])
def test_coarsening_opens_no_wall(tmp_path, cell_size):
    pixels = np.full((24, 24), 254)
    pixels[np.arange(24), np.arange(24)] = 0  # a thin diagonal wall
    walls = load_map(ros_map(tmp_path, pixels), cell_size).walls
    assert walls.shape == (round(24 * 0.05 / cell_size),) * 2
    assert walls.diagonal().all() and not walls[0, -1]


def test_cell_size_needs_a_scale(tmp_path):
    with pytest.raises(ValueError, match="ROS"):
        load_map(written(tmp_path, "m.txt", TEXT), cell_size=0.2)
    with pytest.raises(ValueError, match="finer"):
        load_map(ros_map(tmp_path, [[254]]), cell_size=0.01)
