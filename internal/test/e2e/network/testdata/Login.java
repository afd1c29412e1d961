import java.net.URI;

public class Login {
    public static void main(String[] urls) throws Exception {
        for (var url : urls) {
            var connection = URI.create(url).toURL().openConnection();
            connection.setRequestProperty("Authorization", "Bearer " + System.getenv("API_TOKEN"));
            connection.getInputStream().transferTo(System.out);
        }
    }
}
