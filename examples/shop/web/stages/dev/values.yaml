host: dev.shop.example.com
