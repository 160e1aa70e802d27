import io
import pickle
import re
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

from sosproof import InputError
from sosproof.cli import sources
from sosproof.cli.arrays import read_array
from sosproof.cli.layout import Options
from sosproof.cli.tables import read_table

VALUES = np.round(np.random.default_rng(0).standard_normal((250, 3)) * [1, 3000, 0.1], 4)
VALUES[0] = 0
FRAME = pd.DataFrame(VALUES, columns=["left", "top speed", "µ"])
PLAIN, NAMED = FRAME.to_csv(index=False, header=False), FRAME.to_csv(index=False)
SHUFFLED = np.random.default_rng(1).permutation(1000)[:250]


def lines(separator, cell="{:.4f}".format):
    return [separator.join(map(cell, row)) + "\n" for row in VALUES]


def r_table(header, separator):
    rows = (f'"{i}"{separator}{line}' for i, line in enumerate(lines(separator), 1))
    return header + "\n" + "".join(rows)


def german(value):
    return f"{value:,.4f}".translate(str.maketrans(",.", ".,"))


SAME = {
    "plain": PLAIN,
    "header": NAMED,
    "title": "Recording 7, taken in 2024\n\nRate,100\n" + NAMED,
    "title, no header": "Recording 7\n" + PLAIN,
    "padded title": "Recording,,\n,,\n" + NAMED,
    "units": NAMED.replace("\n", "\nV,m/s,V\n", 1),
    "empty rows": "\n" + NAMED.replace("\n", "\n\n,,\n", 5) + "\n \n",
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "CR": NAMED.replace("\n", "\r"),
    "cp1252": NAMED.encode("cp1252"),
    "trailing separator": NAMED.replace("\n", ",\n"),
    "spaces after commas": NAMED.replace(",", ", "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "true minus": NAMED.replace("-", "−"),
    "pandas": FRAME.to_csv(),
    "pandas, default names": pd.DataFrame(VALUES).to_csv(),
    "pandas, default names only": pd.DataFrame(VALUES).to_csv(index=False),
    "pandas, no header": FRAME.to_csv(header=False),
    "pandas, shuffled": FRAME.set_axis(SHUFFLED).to_csv(),
    "pandas, twice": pd.read_csv(io.StringIO(FRAME.to_csv())).to_csv(),
    "pandas, named index": FRAME.rename_axis("id").to_csv(),
    "pandas, dates": FRAME.set_axis(pd.date_range("2024-01-01", periods=250)).to_csv(),
    "pandas, labels": FRAME.set_axis([f"run {i}" for i in range(250)]).to_csv(sep="\t"),
    "pandas, printed": FRAME.set_axis(list("abc"), axis=1).to_string(),
    "R write.csv": r_table('"","V1","V2","V3"', ","),
    "R write.csv2": r_table('"";"V1";"V2";"V3"', ";").replace(".", ","),
    "R write.table": r_table('"V1" "V2" "V3"', " "),
    "semicolons": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "decimal commas, tabs": FRAME.to_csv(sep="\t", decimal=","),
    "decimal commas, spaces": "".join(lines(" ")).replace(".", ","),
    "decimal commas, quoted": FRAME.to_csv(index=False, decimal=","),
    "thousands": "".join(lines(",", '"{:,.4f}"'.format)),
    "thousands, German": "".join(lines(";", german)),
    "comments": "#####\n" + NAMED.replace("\n", '\n# a, "b"\n#\n', 3),
    "numpy": "# left top µ\n" + "".join(lines(" ", "{:.18e}".format)),
    "aligned": "Some title of five words\n" + "".join(lines(" \t", "{:12.4f}".format)),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, Options(**options))

    return read


@pytest.mark.parametrize("name", SAME)
def test_each_form_gives_the_same_samples(read, name):
    np.testing.assert_array_equal(read(SAME[name]).values, VALUES)


@pytest.mark.parametrize("name", SAME)
def test_the_length_of_a_block_does_not_matter(read, name, monkeypatch):
    monkeypatch.setattr("sosproof.cli.tables.BLOCK_CELLS", 1)
    np.testing.assert_array_equal(read(SAME[name]).values, VALUES)


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        ("1,2,3,4\n", "Row 251, column 4"),
        ("1,2\n", "Row 251, column 3"),
        ("\n\n1,2,3\n1,nan,3\n", "Row 254, column 2"),
        ('1,2,"3\n"\n1,x,3\n', "Row 253, column 2"),
    ],
)
def test_a_block_hides_no_bad_row(read, ending, cause, monkeypatch):
    monkeypatch.setattr("sosproof.cli.tables.BLOCK_CELLS", 1)
    with pytest.raises(InputError, match=cause):
        read(PLAIN + ending)


def test_what_is_left_out_is_reported(read):
    assert read(PLAIN).notes == []
    assert read("Title\n" + SAME["pandas, named index"]).notes == [
        "the samples start at row 3",
        "column 1 ('id') names the rows",
    ]


@pytest.mark.parametrize(
    "cell", ["", "abc", "NA", "nan", "-inf", "1e999", "#DIV/0!", "5%", "1.2.3", "1_5", "####", "#"]
)
@pytest.mark.parametrize(("row", "column"), [(0, 0), (0, 2), (7, 1), (249, 0), (249, 2)])
@pytest.mark.parametrize("header", ["", "a,b,c\n"])
def test_a_bad_cell_is_named(read, cell, row, column, header):
    cells = [line.split(",") for line in PLAIN.splitlines()]
    cells[row][column] = cell
    with pytest.raises(InputError, match=f"Row {row + 1 + bool(header)}, column {column + 1}"):
        read(header + "\n".join(map(",".join, cells)))


WHOLE = "".join(f"{i * i % 7},{i * i % 5 - 2},{i % 3}\n" for i in range(3, 30))
REFUSED = {
    "empty": ("", "no row of numbers"),
    "only a header": ("a,b,c\n", "no row of numbers"),
    "UTF-16": (NAMED.encode("utf-16"), "not UTF-8"),
    "hashes": (PLAIN + "####,####,####\n", "Row 251, column 1"),
    "hashes, spaces": ("".join(lines(" ")) + "#### 1 2\n", "Row 251, column 1"),
    "long row": (PLAIN + "1,2,3,4\n", "Row 251, column 4"),
    "short row": (PLAIN + "1,2\n", "Row 251, column 3: the cell is empty"),
    "missing first row": ("NA,NA,NA\n" + PLAIN, "Row 1, column 1"),
    "second header": (NAMED + NAMED, "Row 252, column 1"),
    "empty column": (FRAME.assign(d=None).to_csv(index=False), "Row 2, column 4 ('d')"),
    "text column": (FRAME.assign(d="ok").to_csv(index=False), "Row 2, column 4 ('d')"),
    "units in a column": ("".join("$" + line for line in lines(",")), "Row 1, column 1"),
    "time": (FRAME.set_axis(np.arange(250) / 10).rename_axis("t").to_csv(), "is sorted"),
    "identifiers": (FRAME.assign(id=SHUFFLED).to_csv(index=False), "column 4 ('id') holds"),
    "no name": (NAMED.replace("left", ""), "column 1 has no name"),
    "numbers as names": ("400,410,420\n" + PLAIN, "--skip 1"),
    "counting row": ("0,1,2\n" + WHOLE, "--skip 0"),
    "1,234": ("1,234;5,678\n2,500;1,000\n", "'1,234' is ambiguous"),
    "1.234": ("1.234;567\n890;12\n", "'1.234' is ambiguous"),
    "both marks": (SAME["decimal commas"] + "1.5;2;3\n", "Row 252, column 1"),
    "commas for both": ("a,b,c\n" + "".join(lines(",")).replace(".", ","), "names 3 columns"),
    "totals": (PLAIN + ",".join(map(str, VALUES.sum(axis=0))), "Row 251 is the total"),
    "open quote": (PLAIN + '"1,2,3\n' + PLAIN * 30, "quote that is not closed"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_unclear_is_refused_with_its_cause(read, name):
    content, cause = REFUSED[name]
    with pytest.raises(InputError, match=re.escape(cause)):
        read(content)


def test_options_settle_what_is_unclear(read):
    def values(name, **options):
        return read(REFUSED[name][0], **options).values

    np.testing.assert_array_equal(values("numbers as names", skip=1), VALUES)
    np.testing.assert_array_equal(values("time", columns="2-"), VALUES)
    np.testing.assert_array_equal(values("text column", columns="left,2-3"), VALUES)
    assert values("counting row", skip=0)[0].tolist() == [0, 1, 2]
    assert values("1,234", decimal=",")[0].tolist() == [1.234, 5.678]
    assert values("1,234", decimal=".")[0].tolist() == [1234, 5678]
    assert read(WHOLE).values.shape == (27, 3)
    for columns in ("0", "2-9", "3-2", "right"):
        with pytest.raises(InputError, match="no such column"):
            read(NAMED, columns=columns)


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame({"Notes": ["made in", 2024]}).to_excel(writer, sheet_name="About", index=False)
        FRAME.to_excel(writer, sheet_name="Data", startrow=2, startcol=1)
    np.testing.assert_array_equal(read_table(path, Options()).values, VALUES)
    book = openpyxl.load_workbook(path)
    book.copy_worksheet(book["Data"])["D9"] = "=1+1"
    book.save(path)
    with pytest.raises(InputError, match="'Data', 'Data Copy'. Choose one with --select"):
        read_table(path, Options())
    np.testing.assert_array_equal(read_table(path, Options(select="Data")).values, VALUES)
    with pytest.raises(InputError, match=r"Row 9, column 4 \('top speed'\): the formula has no"):
        read_table(path, Options(select="Data Copy"))


def test_a_named_column_of_a_sheet_is_not_dropped_for_being_empty(tmp_path):
    book = openpyxl.Workbook()
    for row in [list("abcd"), *VALUES.tolist()]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="Row 2, column 4"):
        read_table(tmp_path / "book.xlsx", Options())


@pytest.mark.parametrize("place", ["A2:C2", "A251:C251", "A2:A251", "D2:D251", "A2:C251"])
def test_formulas_count_only_with_their_stored_values(tmp_path, place):
    path, saved = tmp_path / "book.xlsx", tmp_path / "saved.xlsx"
    FRAME.to_excel(path, index=False)
    book = openpyxl.load_workbook(path)
    book.active["D1"] = "sum" if "D" in place else None
    for row in book.active[place]:
        for cell in row:
            cell.value = f"={cell.value or 0}"
    book.save(path)
    row, column = book.active[place][0][0].row, book.active[place][0][0].column
    with pytest.raises(InputError, match=f"Row {row}, column {column}.*no stored value"):
        read_table(path, Options())
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(saved, "w") as new:
        for name in old.namelist():
            computed = re.sub(
                rb"<f>([^<]*)</f><v ?/?>(</v>)?", rb"<f>\1</f><v>\1</v>", old.read(name)
            )
            new.writestr(name, computed)
    np.testing.assert_array_equal(read_table(saved, Options()).values[:, :3], VALUES)


def test_gzip(tmp_path, monkeypatch):
    FRAME.to_csv(path := tmp_path / "table.csv.gz")
    np.testing.assert_array_equal(read_table(path, Options()).values, VALUES)
    monkeypatch.setattr(sources, "MAX_BYTES", path.stat().st_size + 1)
    with pytest.raises(InputError, match="past the limit"):
        read_table(path, Options())
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(InputError, match="damaged"):
        read_table(path, Options())


def test_names_follow_their_columns(read):
    assert read(PLAIN).column_names == read(PLAIN, skip=3).column_names == []
    for name in ("title", "units", "pandas, twice", "pandas, dates", "semicolons"):
        assert read(SAME[name]).column_names == list(FRAME)
    assert read('"open\n' + NAMED, skip=2, columns="µ,left").column_names == ["µ", "left"]


def save(path, **arrays):
    if path.suffix == ".mat":
        scipy.io.savemat(path, arrays)
    elif path.suffix == ".npz":
        np.savez_compressed(path, **arrays)
    else:
        np.save(path, *arrays.values())
    return path


@pytest.mark.parametrize("suffix", [".npz", ".mat"])
def test_the_array_is_found_or_must_be_chosen(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", rate=100, Y=VALUES, times=np.arange(5))
    np.testing.assert_array_equal(read_array(path), VALUES)
    save(path, Y=VALUES, Z=-VALUES)
    np.testing.assert_array_equal(read_array(path, "Z"), -VALUES)
    for wanted, cause in ((None, "--select"), ("W", "only 'Y', 'Z'")):
        with pytest.raises(InputError, match=cause):
            read_array(path, wanted)


def test_matlab_kinds(tmp_path):
    path = save(tmp_path / "a.mat", Y=scipy.sparse.csc_array(VALUES))
    np.testing.assert_array_equal(read_array(path).toarray(), VALUES)
    with pytest.raises(InputError, match="MATLAB struct"):
        read_array(save(path, s={"Y": VALUES}))
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    with pytest.raises(InputError, match="-v7"):
        read_array(path)


def test_a_matlab_object_beside_the_matrix(tmp_path):
    def element(kind, data):
        return struct.pack("=II", kind, len(data)) + data + bytes(-len(data) % 8)

    path = save(tmp_path / "a.mat", Y=VALUES, names=np.array(["ab", "cd"]))
    flags, matrix = element(6, struct.pack("=II", 17, 0)), element(14, b"")  # class 17 is opaque
    words = b"".join(element(1, word) for word in (b"title", b"MCOS", b"string"))
    data = path.read_bytes()
    path.write_bytes(data[:128] + element(14, flags + words + matrix) + data[128:])
    np.testing.assert_array_equal(read_array(path), VALUES)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize("suffix", [".npy", ".npz"])
def test_no_pickle_is_loaded(tmp_path, suffix):
    path = save(tmp_path / f"a{suffix}", Y=np.array([[Trap()] * 2] * 2))
    with pytest.raises(InputError, match="never loaded"):
        read_array(path)
    path.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="damaged"):
        read_array(path)


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".mat"])
@pytest.mark.parametrize("length", [0, 20, 150, 1000])
def test_cut_files_are_refused(tmp_path, suffix, length):
    path = save(tmp_path / f"a{suffix}", Y=VALUES)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        read_array(path)


def test_sizes_are_checked_before_reading(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("Y.npy", "w") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(stream, header)
    with pytest.raises(InputError, match="past the limit"):
        read_array(tmp_path / "a.npz")
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    FRAME.to_excel(tmp_path / "a.xlsx")
    FRAME.to_csv(tmp_path / "a.csv")
    for name in ("a.xlsx", "a.csv"):
        with pytest.raises(InputError, match="past the limit"):
            read_table(tmp_path / name, Options())
