host: www.shop.example.com
