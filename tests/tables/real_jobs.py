"""A short job for each real file that holds cases or climate. `write_job` puts one where a test wants it."""

from tests.shared import SHARED, shared

JOBS = {
    "vietnam": """
[[source]]
type = "file"
path = "{data}/panels/vietnam.csv"
[boundaries]
path = "{data}/panels/vietnam.geojson"
id = "shapeISO"
""",
    "thailand": """
[[source]]
type = "file"
path = "{data}/panels/thailand.csv"
""",
    "laos": """
[[source]]
type = "file"
path = "{data}/panels/laos.csv"
""",
    "nicaragua": """
frequency = "weekly"
[[source]]
type = "file"
path = "{data}/panels/nicaragua-weekly.csv"
""",
    "bandung": """
frequency = "yearly"
horizons = [1]
[[source]]
type = "file"
path = "{data}/bandung/incidence-2017-2021.csv"
[source.columns]
location = "Kecamatan"
year = "Tahun"
incidence = "Insiden_Rate_(/100000_Penduduk)"
population = "Jumlah_Penduduk"
rainfall = "Curah_Hujan"
mean_temperature = "Suhu"
mean_relative_humidity = "Kelembaban"
[risk]
scheme = "value"
target = "incidence"
thresholds = [55, 100]
[boundaries]
path = "{data}/bandung/kecamatan.json"
id = "nama_kecamatan"
""",
    "jakarta": """
[[source]]
type = "file"
path = "{data}/exports/jakarta/cases.csv"
columns = { location = "kecamatan", year = "tahun", month = "bulan", disease_cases = "penderita_dbd" }
[aliases]
"Kep. Seribu Selatan" = "Kepulauan Seribu Selatan"
"Kep. Seribu Utara" = "Kepulauan Seribu Utara"
[boundaries]
path = "{data}/exports/jakarta/villages.geojson"
id = "district"
""",
    "minas-gerais": """
frequency = "weekly"
week_start = "sunday"
[[source]]
type = "file"
path = "{data}/exports/minas-gerais/dengue_*.csv"
encoding = "windows-1252"
layout = "wide"
zero = ["-"]
absent = "zero"
[aliases]
BRAZOPOLIS = "Brasópolis"
[boundaries]
path = "{data}/exports/minas-gerais/municipalities.json"
id = "name"
""",
    "malawi": """
[[source]]
type = "file"
path = "{data}/exports/dhis2-pivot-malawi.csv"
layout = "districts"
""",
    "philippines": """
frequency = "weekly"
week_start = "sunday"
[[source]]
type = "file"
path = "{data}/exports/philippines-weekly.csv"
columns = { location = "loc", time_period = "date", disease_cases = "cases" }
""",
    "leishmaniasis": """
[[source]]
type = "file"
path = "{data}/methods/leishmaniasis-ouarzazate.csv"
columns = { year = "Annee", month = "Mois", disease_cases = "Cases", rainfall = "PRECT_TOTAL" }
""",
    # The last three hold climate alone.
    "bmkg-bandung": """
[[source]]
type = "file"
path = "{data}/exports/bmkg-bandung-daily.xlsx"
columns = { time_period = "TANGGAL", rainfall = "RR", mean_temperature = "TAVG" }
missing = ["8888", "9999", "-"]
""",
    "bmkg-bogor": """
[[source]]
type = "file"
path = "{data}/exports/bmkg-bogor-daily.csv"
columns = { time_period = "TANGGAL", rainfall = "RR", mean_temperature = "TAVG" }
missing = ["8888", "9999", "-"]
""",
    "vietnam-rainfall": """
[[source]]
type = "file"
path = "{data}/exports/vietnam-station-rainfall.csv"
layout = "wide"
variable = "rainfall"
""",
}


def write_job(name, folder, extra=""):
    """Skips the test when the data is absent. `extra` is more TOML tables, such as a channel."""
    shared("data")
    path = folder / f"{name}.toml"
    path.write_text(JOBS[name].replace("{data}", (SHARED / "data").as_posix()) + extra, encoding="utf-8")
    return path
