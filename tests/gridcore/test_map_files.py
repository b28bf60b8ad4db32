import copy
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from PIL import Image
from strategies import maps, seeds

import gym_kuimaze  # noqa: F401 - registers KuiMaze-v0
from agents import planning
from gridcore import GridMap, as_map, load_map, load_scenario
from gym_vacuum import OneOf
from kuimaze2.map_image import map_from_image

U_TURN = "...\n##.\n..."
U_NUMBERS = [[0, 0, 0], [1, 1, 0], [0, 0, 0]]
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
        ("m.mdp", "discount: 0.5", "a model"),
        ("m.POMDP", "discount: 0.5", "a model"),
        ("m.lay", "%%%%\n%P.%", "legend='pacman'"),
        ("m.txt", "####\n#A B", "legend='cs50'"),
        ("m.txt", "SF\nHG", "legend='frozenlake'"),
        ("m.txt", "000\n110", "legend={0: '.', 1: '#'}"),
        ("m.txt", "S.\nXG", "legend={'X': '#'}"),
        ("m.csv", "0,1,3,2\n0,0,0,0", "line 1, column 3: '3'.*legend"),
        ("m.csv", "X,X,X\n0,0,0", "line 1, column 1: 'X'"),
        ("m.csv", "0,0,0\n1,,0", "line 2, column 2: an empty cell"),
        ("m.csv", "0,0,0\n1,0", "line 2 has 2 cells"),
        ("m.csv", "0,0.5\n1,0", "'0.5'"),
        ("m.csv", ",,\n", "empty"),
        ("m.csv", "0," * 4096 + "0", "over the limit"),
        ("m.scen", "version 1\n0 maps/u.map 3 3 0 0 0 2 6", "maps/u.map is not beside it"),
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


def test_stored_text_of_format_1_reads_the_same():
    grid = load_map(Path(__file__).parents[1] / "stored" / "map-1" / "room.txt")
    assert str(grid) == "S..#*\n.#D.G\n*..#G"
    assert (grid.start, grid.goals, grid.dangers) == ((0, 0), [(1, 4), (2, 4)], [(1, 2)])
    assert grid.dirt == [(0, 4), (2, 0)]
    assert np.argwhere(grid.walls).tolist() == [[0, 3], [1, 1], [2, 3]]


@given(maps(".#GD*", "S"))
def test_lower_case_reads_as_upper_case(text):
    assert as_map(text.lower().strip()) == as_map(text)


def test_a_file_whose_name_could_be_a_lower_case_map_is_a_file(folder):
    written(folder, "sg", TEXT)
    assert str(as_map("sg")) == TEXT


# Legends


@given(maps(". #", "SG"), st.booleans())
def test_blanks_are_floor_wherever_they_stand(text, strip_line_ends):
    ours = text.replace(" ", ".")
    rows = ours.translate(str.maketrans(".SG", " AB")).splitlines()
    if strip_line_ends:
        stripped = [row.rstrip() for row in rows]
        assume(all(stripped) and max(map(len, stripped)) == len(rows[0]))
        rows = stripped
    assert as_map("\n".join(rows) + "\n", legend="cs50", margin=False) == as_map(ours)


def test_blanks_beyond_a_wall_could_be_floor_or_a_margin():
    with pytest.raises(ValueError, match="margin=False"):
        as_map("A# \nB# \n", legend="cs50")
    for margin, expected in [(True, "S#\nG#"), (False, "S#.\nG#.")]:
        assert str(as_map("A# \nB# \n", legend="cs50", margin=margin)) == expected


@pytest.mark.parametrize(
    ("source", "legend", "expected"),
    [
        ("  %%%%%% \n  %PGo.%\n  %1 %%%\n", "pacman", "######\n#S..G#\n#..###"),
        ("████  \n█AB█\n", "cs50", "####\n#SG#"),
        ("A B", "cs50", "S.G"),
        (["SFH", "FFG"], "frozenlake", "S.D\n..G"),
        (np.asarray(["SFH", "FFG"], dtype="c"), "frozenlake", "S.D\n..G"),
        ("S.X\n..G", {"X": "#"}, "S.#\n..G"),
        ("201\n003", {0: ".", 1: "#", 2: "S", "3": "G"}, "S.#\n..G"),
        ([[0, 1], [-1, 100]], {0: "#", 1: ".", -1: "D", "100": "G"}, "#.\nDG"),
        (",,1\n,,\n1,,", {"": "."}, "..#\n...\n#.."),
        (OCTILE, {"W": "D"}, "...#\n##D."),
    ],
)
def test_a_legend_translates_the_characters(tmp_path, source, legend, expected):
    if "" in list(legend):
        source = written(tmp_path, "m.csv", source)
    assert str(as_map(source, legend=legend)) == expected
    for env, name in [("KuiMaze-v0", "map"), ("Vacuum2D-v0", "layout")]:
        batch = gym.make(env, **{name: source}, legend=legend).unwrapped.batch
        assert str(batch.maze.grid if name == "map" else batch.generator.map) == expected


@pytest.mark.parametrize(
    ("source", "legend", "cause"),
    [
        (TEXT, "pacmen", "did you mean 'pacman'"),
        (TEXT, {"X": "wall"}, "must stand for one of"),
        (TEXT, {"XY": "#"}, "one character"),
        (TEXT, ["X"], "must be a dict"),
        ("A.\n B", "cs50", "line 1, character 2: '.'"),
        ("A#\n\n B", "cs50", "line 2 is empty"),
        ("m.png", "cs50", "an image's legend is"),
        ("m.yaml", "cs50", "legend needs a map that is written as text"),
        ([[0, 2]], None, "row 0, column 1: '2'.*legend"),
        ([[0, 0], [0]], None, "row 1 has 1 cells"),
        ([0, 1], None, "row 0 must be a list"),
        ([U_NUMBERS], None, "a number or a character"),
        ([], None, "empty"),
        (np.zeros((2, 2, 3)), None, "rows and columns"),
        (np.full((2, 2), np.nan), None, "'nan'"),
        (np.zeros((1, 4097)), None, "over the limit"),
    ],
)
def test_a_bad_legend_or_table_names_the_cause(source, legend, cause):
    with pytest.raises(ValueError, match=cause):
        as_map(source, legend=legend)


# Tables


@pytest.mark.parametrize(
    "saved",
    [
        "0,0,0\n1,1,0\n0,0,0",
        "\ufeff0;0;0\r\n1;1;0\r\n0;0;0\r\n;;\r\n",
        "sep=;\n0,0;0,0;0,0\n1,0;1,0;0,0\n0,0;0,0;0,0",
        '"0", "0", "0"\n"1", "1", "0"\n"0", "0", "0"',
        "0\t0\t0\n1\t1\t0\n0\t0\t0",
        "FALSE,FALSE,FALSE\nTRUE,TRUE,FALSE\nFALSE,FALSE,FALSE",
        "My maze,,,,\n,,,,\n,0,0,0,\n,1,1,0,\n,0,0,0,",
        ",0,1,2\n0,0,0,0\n1,1,1,0\n2,0,0,0",
        "0,1,2\n0,0,0\n1,1,0\n0,0,0",
        "My maze\n\n1;2;3\n0;0;0\n1;1;0\n0;0;0",
        "My maze,,\nV1,V2,V3\n0,0,0\n1,1,0\n0,0,0",
        "V1,V2,V3\n0,0,0\n1,1,0\n0,0,0",
        ".,.,.\n#,#,.\n.,.,.",
        U_TURN,
    ],
)
def test_a_table_as_spreadsheets_save_it(tmp_path, saved):
    assert str(load_map(written(tmp_path, "m.csv", saved))) == U_TURN


@pytest.mark.parametrize("title", ["", "Maze,\n"])
def test_a_row_that_could_be_a_header_or_cells_is_asked_about(tmp_path, title):
    path = written(tmp_path, "m.csv", title + "0,1\n0,0\n1,0")
    with pytest.raises(ValueError, match="header=True or header=False"):
        load_map(path)
    assert str(load_map(path, header=True)) == "..\n#."
    assert str(load_map(path, header=False)) == ".#\n..\n#."
    for saved in ("left,right\n0,1\n0,0", ",0,1\n0,0,1\n1,0,0"):
        assert str(load_map(written(tmp_path, "m.csv", title + saved))) == ".#\n.."


@given(maps(".#", ""), st.sampled_from(["m.csv", "m.txt"]), st.sampled_from(" ,;\t"))
def test_what_numpy_saves_reads_back(tmp_path, text, name, separator):
    np.savetxt(tmp_path / name, as_map(text).walls, delimiter=separator)
    assert load_map(tmp_path / name, header=False) == as_map(text)


@pytest.mark.parametrize(
    "rows",
    [
        U_NUMBERS,
        tuple(map(tuple, U_NUMBERS)),
        list(np.array(U_NUMBERS)),
        *(np.array(U_NUMBERS, dtype) for dtype in (bool, np.uint8, float)),
        U_TURN.split(),
        np.array(U_TURN.split()),
        [list(row) for row in U_TURN.split()],
        ["000", "110", "000"],
        ["0,0,0", "1,1,0", "0,0,0"],
    ],
)
def test_lists_and_arrays_are_one_map_in_both_envs(rows):
    assert str(gym.make("KuiMaze-v0", map=rows).unwrapped.maze.grid) == U_TURN
    assert str(gym.make("Vacuum2D-v0", layout=rows).unwrapped.batch.generator.map) == U_TURN


def test_a_list_of_whole_maps_is_a_choice_of_layouts(tmp_path):
    path = written(tmp_path, "m.txt", U_TURN)
    forms = [U_TURN, U_TURN.split(), U_NUMBERS, np.array(U_NUMBERS), path, str(path)]
    for layouts in (forms, np.array([U_NUMBERS] * 6)):
        layout = gym.make("Vacuum2D-v0", layout=layouts).unwrapped.batch.generator.layout
        assert [str(grid) for grid in layout.maps] == [U_TURN] * 6
    with pytest.raises(ValueError, match=r"two starts.*end a map of one row with a newline"):
        gym.make("Vacuum2D-v0", layout=["S.*", "S*."])


def test_no_probability_of_dirt_is_refused_with_what_to_write():
    with pytest.raises(ValueError, match=r"dirt=0\.0.*dirt=1 .*dirt=\[\]"):
        gym.make("Vacuum2D-v0", dirt=0.0)
    for dirt, expected in [(1, 1), ([], 0)]:
        assert gym.make("Vacuum2D-v0", dirt=dirt).reset(seed=0)[1]["dirt_left"] == expected


# Images


def loaded(folder, image, name="m.png", **options):
    image.save(folder / name)
    return str(load_map(folder / name, **options))


def enlarged(text, scale, resample=Image.Resampling.NEAREST):
    image = picture(text)
    return image.resize((image.width * scale, image.height * scale), resample)


@pytest.mark.parametrize(
    ("name", "dtype", "white"),
    [
        *[("m.tif", dtype, 255) for dtype in (np.int32, np.uint16, np.float32)],
        *[("m.tif", dtype, 65535) for dtype in (np.int32, ">u2", np.float32)],
        ("m.tif", np.float32, 1),
        ("m.tif", bool, 1),
        ("m.png", np.uint16, 255),
        ("m.png", np.uint16, 65535),
        ("m.pgm", np.int32, 65535),
        ("m.pbm", bool, 1),
    ],
)
def test_black_and_white_at_any_depth(tmp_path, name, dtype, white):
    values = ((1 - np.array(U_NUMBERS)) * white).astype(dtype)
    assert loaded(tmp_path, Image.fromarray(values), name) == U_TURN


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_a_transparent_colour_is_floor(tmp_path, mode):
    image = Image.fromarray(np.uint8([[0, 1]])).convert(mode)  # two shades of black
    image.save(tmp_path / "m.png", transparency=1)
    assert str(load_map(tmp_path / "m.png")) == "#."


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.uint8([[0, 1]]), "no pixel is white"),
        (np.uint8([[0, 190]]), "no pixel is white"),
        (np.int32([[-1, 255]]), "from -1 to 255"),
        (np.float32([[np.nan, 1]]), "grey values"),
    ],
)
def test_an_image_with_no_clear_white_is_refused(tmp_path, values, cause):
    with pytest.raises(ValueError, match=cause):
        loaded(tmp_path, Image.fromarray(values), "m.tif")


@pytest.mark.parametrize("grey", [60, 128, 180, 205, 211, 240])
def test_the_grey_outside_of_a_plan_is_not_floor(tmp_path, grey):
    plan = np.pad(np.uint8([[255, 255, 0], [0, 255, 255]]), 1, constant_values=grey)
    assert loaded(tmp_path, Image.fromarray(plan)) == "#####\n#..##\n##..#\n#####"


def test_an_off_white_floor_is_floor(tmp_path):
    assert loaded(tmp_path, picture(TEXT, PURE | {".": (220,) * 3})) == TEXT


def test_the_course_package_refuses_grey(tmp_path):
    picture(TEXT, PURE | {"D": (128,) * 3}).save(tmp_path / "m.png")
    with pytest.raises(ValueError, match="stands for no cell"):
        map_from_image(tmp_path / "m.png")


@pytest.mark.parametrize("text", [TEXT, U_TURN])
def test_an_enlarged_image_names_its_scale(tmp_path, text):
    with pytest.raises(ValueError, match="cell_size=4 "):
        loaded(tmp_path, enlarged(text, 4))
    assert loaded(tmp_path, enlarged(text, 4), cell_size=4) == text


def test_blocks_can_be_read_pixel_by_pixel(tmp_path):
    assert loaded(tmp_path, enlarged(".#", 2), cell_size=1) == "..##\n..##"
    assert loaded(tmp_path, enlarged(".", 2)) == "..\n.."  # an empty room shows no scale


@given(
    maps("..#D", "SG."),
    st.integers(5, 12),
    st.sampled_from(
        [Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC]
    ),
)
def test_an_enlarged_map_reads_back_even_if_blurred(tmp_path, text, scale, resample):
    assert loaded(tmp_path, enlarged(text, scale, resample), cell_size=scale) == text.strip()


@pytest.mark.parametrize("resample", ["BILINEAR", "BICUBIC", "LANCZOS"])
@given(text=maps("..#D", "SG."), scale=st.integers(2, 4))
def test_a_slightly_enlarged_map_gains_no_walls_from_blur(tmp_path, text, scale, resample):
    image = enlarged(text, scale, Image.Resampling[resample])
    assert loaded(tmp_path, image, cell_size=scale, legend={"grey": "."}) == text.strip()
    try:
        assert loaded(tmp_path, image, cell_size=scale) == text.strip()
    except ValueError as error:
        assert scale != 3 and "legend={'grey': '.'}" in str(error)


def test_light_grey_in_small_blocks_is_a_wall_if_the_legend_says_so(tmp_path):
    plan = Image.fromarray(np.uint8([[255, 180, 100]]).repeat(2, 0).repeat(2, 1))
    with pytest.raises(ValueError, match="could be walls, or blur"):
        loaded(tmp_path, plan, cell_size=2)
    assert loaded(tmp_path, plan, cell_size=2, legend={"grey": "#"}) == ".##"


def test_an_enlarged_map_survives_jpeg(tmp_path):
    assert loaded(tmp_path, enlarged(TEXT, 20), "m.jpg", cell_size=20) == TEXT


def test_jpeg_noise_in_a_maze_does_not_become_walls(tmp_path):
    is_floor = np.random.default_rng(0).random((16, 16)) < 0.6
    Image.fromarray(np.uint8(255 * is_floor)).save(tmp_path / "m.jpg", quality=30)
    with pytest.raises(ValueError, match="could be walls, or blur"):
        load_map(tmp_path / "m.jpg")
    assert (load_map(tmp_path / "m.jpg", legend={"grey": "."}).walls != is_floor).all()


@pytest.mark.parametrize("shade", [0, 160])
def test_grid_lines_are_not_walls(tmp_path, shade):
    pixels = np.pad(np.asarray(enlarged(TEXT, 8)), [(0, 1), (0, 1), (0, 0)])
    pixels[::8] = pixels[:, ::8] = shade
    assert loaded(tmp_path, Image.fromarray(pixels), cell_size=8) == TEXT
    with pytest.raises(ValueError, match=r"start covers 49 pixels.*cell_size"):
        loaded(tmp_path, Image.fromarray(pixels))


@given(seeds, st.integers(2, 8), st.sampled_from([0, 128, 190]))
def test_no_move_passes_through_a_thin_wall(tmp_path, seed, span, shade):
    row = np.random.default_rng(seed).integers(span, 3 * span)
    plan = np.full((4 * span, 3 * span), 255, np.uint8)
    plan[row] = shade
    expected = ["###" if r == row // span else "..." for r in range(4)]
    assert loaded(tmp_path, Image.fromarray(plan), cell_size=span).split() == expected


def test_a_thin_grey_wall_between_black_ones_is_not_taken_for_blur(tmp_path):
    plan = np.array(enlarged("#.# #.#", 8))
    plan[9, 8:16] = 100
    assert loaded(tmp_path, Image.fromarray(plan), cell_size=8) == "#.#\n###"


def test_a_mark_is_not_lost_in_a_coarse_cell(tmp_path):
    assert loaded(tmp_path, picture("S... ..G."), cell_size=2) == "SG"
    with pytest.raises(ValueError, match=r"a goal shares the cell \(0, 1\) with a wall"):
        loaded(tmp_path, picture("S... ..G#"), cell_size=2)
    with pytest.raises(ValueError, match="whole number of pixels"):
        loaded(tmp_path, picture(TEXT), cell_size=0.2)


# Moving AI and ROS


def test_in_warehouse_maps_emitters_are_floor(tmp_path):
    assert str(load_map(written(tmp_path, "m.map", OCTILE.replace("G", "E")))) == "...#\n###."


@pytest.mark.parametrize("name", ["maps/set/m.map", "maps\\set\\m.map", "../../maps/set/m.map"])
def test_a_scenario_finds_a_map_that_it_names_with_its_folders(tmp_path, name):
    for folder in ("maps/set", "scenarios/set"):
        (tmp_path / folder).mkdir(parents=True)
    written(tmp_path, "maps/set/m.map", OCTILE)
    path = written(tmp_path, "scenarios/set/m.map.scen", f"version 1\n0 {name} 4 2 0 0 1 0 1")
    assert str(load_map(path)) == "SG.#\n###."


def test_a_start_on_a_goal_is_worth_the_goals_reward(tmp_path):
    written(tmp_path, "m.map", OCTILE)
    path = written(tmp_path, "m.scen", "version 1\n0 m.map 4 2 1 0 1 0 0")
    for arguments in ({"map": path}, {"map": "S..", "start": (0, 1), "goals": [(0, 1)]}):
        env = gym.make("KuiMaze-v0", rewards={"goal": 7}, **arguments)
        assert env.reset()[0]["position"].tolist() == [0, 1]
        assert env.step(0)[1:3] == (7, True)
        maze, problem = env.unwrapped.maze, env.unwrapped.search_problem()
        assert planning.solve(maze, 0.9).values[maze.start] == pytest.approx(7)
        assert problem.is_goal(problem.get_start())


@given(maps("..#*", "SG"), st.booleans())
def test_text_and_start_together_give_the_same_maze(text, start_on_goal):
    grid = as_map(text)
    if start_on_goal:
        grid = grid.marked(grid.goals[0])
    again = gym.make("KuiMaze-v0", map=str(grid), start=grid.start).unwrapped.maze.grid
    assert again == grid == copy.deepcopy(grid) == pickle.loads(pickle.dumps(grid))
    assert OneOf([grid]).maps == [grid]
    assert (as_map(str(grid)) == grid) != start_on_goal
    assert grid.marked(goals=[]).start == grid.start


def test_unknown_ros_space_is_not_floor_at_any_threshold(tmp_path):
    pixels = np.array([[254, 206, 205, 204, 0]])
    assert str(load_map(ros_map(tmp_path, pixels, free_thresh=0.25))) == "..#.#"
    assert str(load_map(ros_map(tmp_path, 255 - pixels, free_thresh=0.25, negate=1))) == "..#.#"
    # In scale mode a grey is a probability, and only transparency means unknown.
    assert str(load_map(ros_map(tmp_path, pixels, free_thresh=0.25, mode="scale"))) == "....#"


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [("0 00 -0 False no OFF n", ".#"), ("1 2 -1 0x1 TRUE yes on Y", "#.")],
)
def test_negate_is_any_integer_or_yaml_boolean(tmp_path, spellings, expected):
    for negate in spellings.split():
        assert str(load_map(ros_map(tmp_path, [[254, 0]], negate=negate))) == expected
    with pytest.raises(ValueError, match="negate must be"):
        load_map(ros_map(tmp_path, [[254, 0]], negate="perhaps"))


@pytest.mark.parametrize("separator", [" ", "\t", ","])
def test_text_with_a_separator_between_its_cells(tmp_path, separator):
    spaced = "\n".join(separator.join(row) for row in TEXT.split())
    assert str(load_map(written(tmp_path, "m.txt", spaced))) == TEXT


def test_arrays_that_numpy_or_json_has_saved(tmp_path):
    np.save(tmp_path / "m.npy", [[0, 1], [0, 0]])
    for path in (tmp_path / "m.npy", written(tmp_path, "m.json", "[[0, 1], [0, 0]]")):
        assert str(load_map(path)) == ".#\n.."
