"""Every vendor."""

from bokgi.collector.vendors import (
    alpha_vantage,
    bigkinds,
    cnn,
    data_go_kr,
    ecos,
    fdr_cache,
    finnhub,
    fred,
    gdelt,
    kind,
    kis,
    kis_master,
    krx,
    marcap,
    naver,
    naver_news,
    newsapi,
    opendart,
    sec,
    yahoo,
)

VENDORS = {
    vendor.name: vendor
    for vendor in (
        marcap.VENDOR,
        fdr_cache.VENDOR,
        naver.VENDOR,
        yahoo.VENDOR,
        fred.KEYLESS,
        gdelt.VENDOR,
        cnn.VENDOR,
        kis_master.VENDOR,
        kind.VENDOR,
        sec.VENDOR,
        krx.VENDOR,
        kis.VENDOR,
        opendart.VENDOR,
        fred.VENDOR,
        ecos.VENDOR,
        data_go_kr.VENDOR,
        bigkinds.VENDOR,
        newsapi.VENDOR,
        naver_news.VENDOR,
        alpha_vantage.VENDOR,
        finnhub.VENDOR,
    )
}
