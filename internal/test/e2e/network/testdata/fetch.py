import sys
import urllib.request

for url in sys.argv[1:]:
    try:
        print(urllib.request.urlopen(url).read().decode(), end="")
    except OSError:
        print("failed")
