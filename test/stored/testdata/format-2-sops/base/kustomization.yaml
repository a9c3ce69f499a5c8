helmCharts:
- {name: shop, releaseName: shop, namespace: shop}
