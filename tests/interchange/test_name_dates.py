import pytest

from tagweave.interchange.name_dates import date_in_name

DATED = {
    "2021-03-04T10:15:00": [
        *("IMG_20210304_101500.jpg", "20210304_101500(0).jpg", "IMG20210304101500.jpg", "IMG_20210304_101500_123.jpg"),
        *("Screenshot_20210304-101500_Chrome.png", "Screenshot_2021-03-04-10-15-00-123_com.app.jpg"),
        *("Screenshot from 2021-03-04 10-15-00.png", "Screenshot 2021-03-04 101500.png", "2021-03-04 10.15.00.jpg"),
        *("WhatsApp Image 2021-03-04 at 10.15.00 (1).jpeg", "signal-2021-03-04-101500_002.jpg"),
        *("photo_2021-03-04_10-15-00.jpg", "00000IMG_00000_BURST20210304101500123.jpg"),
        *("Bildschirmfoto 2021-03-04 um 10.15.00.png", "Captura de pantalla 2021-03-04 a las 10.15.00.png"),
        *("Capture d\u2019e\u0301cran 2021-03-04 a\u0300 10.15.00.png", "Photo Mar 04 2021, 10 15 00.jpg"),
    ],
    "2021-03-04T15:15:00": [
        *("Screen Shot 2021-03-04 at 3.15.00\u202fPM.png", "截屏2021-03-04 下午3.15.00.png"),
        *("스크린샷 2021-03-04 오후 3.15.00.png", "WhatsApp Image 2021-03-04 at 3.15.00 p.m..jpeg"),
    ],
    "2021-03-04T00:15:00": ["Screenshot 2021-03-04 at 12.15.00 AM.png"],
    "2021-03-04T10:15:00Z": ["PXL_20210304_101500123.MP.jpg", "FB_IMG_1614852900123.jpg", "1614852900123.jpg"],
    "2021-03-04": [
        *("IMG-20210304-WA0001.jpg", "Scan_20210304_0001.tif", "2021-03-04 party.jpg", "2021_03_04_001.jpg"),
        *("04.03.2021.jpg", "Scan 4 March 2021.jpg", "2021年3月4日.jpg", "20210304_999999.jpg", "2021-03-04_1015.jpg"),
    ],
    "2021-03-24": ["CamScanner 03-24-2021.jpg", "24-03-2021.jpg"],
    "None": [
        *("IMG_2021.jpg", "DSC01234.jpg", "000000201103.jpg", "120210304.jpg", "20210230.jpg", "20990304.jpg"),
        *("03-04-2021.jpg", "20210304-1a2b-4c3d-8e4f-0123456789ab.jpg", "20210304_0a1b2c3d4e_o.jpg"),
        *("ab20210304cdef0123456789abcdef01.jpg", "received_1614852900123456.jpeg", "2021-0304.jpg", "1920x1080.png"),
    ],
}


@pytest.mark.parametrize("date", DATED)
def test_names_as_programs_give_them(date):
    assert {name: str(date_in_name(name)) for name in DATED[date]} == dict.fromkeys(DATED[date], date)
